# ruff: noqa: E501 (tables keep one case to a line)
from pathlib import Path

import pytest
from sqlalchemy import make_url

from driftd.config.loading import load_config, place_of
from driftd.config.secrets import read_secret
from tests.support.user_files import empty_folder, problems_of, write  # noqa: F401

BASE = """\
providers:
  main:
    base_url: http://127.0.0.1:1/v1
monitors:
  my-Bot:
    provider: main
    model: 3.10
    cases: cases.yaml
"""
SECRET = "sk-test0123456789abcdefghij"


def monitor_with(line):
    return f"{BASE}    {line}\n"


def provider_with(line):
    return BASE.replace("monitors:", f"    {line}\nmonitors:")


def load(text):
    return load_config(write("driftd.yaml", text))


def test_defaults():
    config = load(BASE)
    monitor = config.monitor("my-Bot")
    assert config.address == ("127.0.0.1", 9797)
    assert (monitor.baseline.samples, monitor.baseline.auto, monitor.false_alarms_per_year) == (20, True, 0.1)
    assert (monitor.confirm.samples, monitor.confirm.after, monitor.confirm.small_after) == (3, 600, 72000)
    assert (monitor.params, monitor.schedule.by_set("my-Bot")) == ({}, {})


def test_text_stays_as_typed_and_data_keeps_its_types():
    text = monitor_with(
        "version: 1.10\n    vars: {a: no, b: 007, c: 1.50}\n    params: {t: 0.50, n: 1, s: [no, '1'], x: null}"
    )
    monitor = load(text + "    baseline: {auto: no}\n    judge:\n    tags: {404: }\n").monitor("my-Bot")
    assert (monitor.model, monitor.version, monitor.vars) == ("3.10", "1.10", {"a": "no", "b": "007", "c": "1.50"})
    assert monitor.params == {"t": 0.5, "n": 1, "s": ["no", "1"], "x": None}
    assert (monitor.baseline.auto, monitor.judge, list(monitor.tags)) == (False, None, ["404"])
    assert load(provider_with("body: {n: 1, none: null}")).providers["main"].model_extra == {
        "body": {"n": 1, "none": None}
    }


@pytest.mark.parametrize("folder", ["project", "100%20 sure?"])
def test_paths_are_relative_to_the_file(folder, monkeypatch):
    monkeypatch.setenv("DRIFTD_CONFIG", str(write(f"{folder}/a.yaml", monitor_with("knowledge: [a.md, ../b.md]"))))
    config, here = load_config(), Path.cwd()
    assert config.monitor("my-Bot").cases == [here / folder / "cases.yaml"]
    assert config.monitor("my-Bot").knowledge == [here / folder / "a.md", here / "b.md"]
    assert make_url(config.database_url.get_secret_value()).database == str(here / folder / "driftd.db")


def test_links_are_not_followed():
    write("..2024/driftd.yaml", BASE)
    Path("driftd.yaml").symlink_to("..2024/driftd.yaml")
    assert load_config().monitor("my-Bot").cases == [Path.cwd() / "cases.yaml"]


def test_variables_override_the_file(monkeypatch):
    for name, value in {
        "LISTEN": "[::1]:80",
        "API_TOKEN": "0123",
        "DATABASE_URL": "postgres://db/driftd",
        "LOG_LEVEL": "",
        "PROVIDERS__MAIN__CONCURRENCY": "2",
        "MONITORS__MY_BOT__MODEL": "4.10",
        "MONITORS__MY_BOT__PARAMS__TEMPERATURE": "0.5",
        "MONITORS__MY_BOT__CASES": "[a.csv, b.csv]",
        **dict.fromkeys(("TEST_KEY", "PATH", "PORT", "HEARTBEAT", "NOTIFY_URL"), "unrelated"),
    }.items():
        monkeypatch.setenv(f"DRIFTD_{name}", value)
    config = load("listen: 127.0.0.1:1\nlog_level: DEBUG\n" + BASE + "  other: {provider: main, cases: c.csv}\n")
    monitor = config.monitor("my-Bot")
    assert (config.address, config.log_level, config.providers["main"].concurrency) == (("::1", 80), "debug", 2)
    assert config.api_token.get_secret_value() == "0123"
    assert config.database_url.get_secret_value() == "postgresql://db/driftd"
    assert (monitor.model, monitor.params, len(monitor.cases)) == ("4.10", {"temperature": 0.5}, 2)
    assert config.monitor("other").model == ""


@pytest.mark.parametrize("token", ["null", "[abc]", "{a}", "true"])
def test_a_token_is_never_read_as_anything_but_text(token, monkeypatch):
    monkeypatch.setenv("DRIFTD_API_TOKEN", token)
    assert load(BASE).api_token.get_secret_value() == token


def test_an_override_leaves_a_shared_anchor_alone(monkeypatch):
    monkeypatch.setenv("DRIFTD_MONITORS__A__MODEL", "new")
    config = load("x-m: &m {provider: p, model: old, cases: c.csv}\nproviders: {p: }\nmonitors: {a: *m, b: *m}")
    assert [monitor.model for monitor in config.monitors.values()] == ["new", "old"]


def test_a_bad_variable_is_blamed_rather_than_the_file(monkeypatch):
    monkeypatch.setenv("DRIFTD_PROVIDERS__MAIN__RETRIES", "many")
    assert problems_of(load, BASE) == [
        "DRIFTD_PROVIDERS__MAIN__RETRIES: providers.main.retries: must be a whole number"
    ]


@pytest.mark.parametrize(
    ("listen", "address"), [("80", ("127.0.0.1", 80)), (":80", ("0.0.0.0", 80)), ("a.b:0", ("a.b", 0))]
)
def test_addresses(listen, address):
    assert load(f"listen: {listen}\n{BASE}").address == address


M = "driftd.yaml:9: monitors.my-Bot."
P = "driftd.yaml:4: providers.main."
IN_PARAMS = "looks like a secret, and params are stored with every pin; name it under the provider's api_key_env or headers_env instead"
NOT_A_NAME = "must be the name of an environment variable, such as OPENAI_API_KEY: no $, and not its value"
BAD = [
    ("", "driftd.yaml:1: must be a mapping with the keys providers and monitors"),
    ("providers: {}", "driftd.yaml: monitors: is required"),
    (BASE + "listn: 80", "driftd.yaml:9: listn: unknown key; did you mean 'listen'?"),
    (BASE + "listen: localhost", "driftd.yaml:9: listen: must be HOST:PORT, such as 127.0.0.1:9797 or [::1]:9797"),
    (BASE + f"database_url: mysql://u:{SECRET}@h/d", "driftd.yaml:9: database_url: must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE"),
    (BASE + "retention: 0s", "driftd.yaml:9: retention: must be longer than 0s"),
    (BASE + "notify: {team: {}}", "driftd.yaml:9: notify.team: needs one of url, url_env, url_file"),
    (BASE + f"notify: {{team: {{url: {SECRET}, url_env: A}}}}", "driftd.yaml:9: notify.team: has both url and url_env; keep one"),
    (BASE + "notify: {team: {url_env: A, monitors: my-bot}}", "driftd.yaml:9: notify.team.monitors: there is no monitor 'my-bot'; did you mean 'my-Bot'?"),
    (BASE + "heartbeat: {url_env: A, evry: 1m}", "driftd.yaml:9: heartbeat.evry: unknown key; did you mean 'every'?"),
    (BASE + f"api_token: [{SECRET}]", "driftd.yaml:9: api_token: must be text"),
    (BASE + f"api_token: '{SECRET}", "driftd.yaml:9: not valid YAML: found unexpected end of stream; close the quote"),
    (BASE.replace("my-Bot", "a/b"), "driftd.yaml:5: monitors.a/b: a name has up to 100 letters, digits, '-', '_' and '.', and starts with a letter or digit"),
    (BASE.replace("provider: main", "provider: other"), "driftd.yaml:6: monitors.my-Bot.provider: there is no provider 'other'; the providers are main"),
    (BASE.replace("cases.yaml", "[]"), "driftd.yaml:8: monitors.my-Bot.cases: must not be empty"),
    (monitor_with("model: again"), "driftd.yaml:9: duplicate key 'model'; the first is on line 7"),
    (monitor_with("shedule: {}"), M + "shedule: unknown key; did you mean 'schedule'?"),
    (monitor_with("temperature: 0"), M + "temperature: unknown key; the model's parameters go under params"),
    (monitor_with("judge: {provider: mian, model: m}"), M + "judge.provider: there is no provider 'mian'; did you mean 'main'?"),
    (monitor_with("prompt: |\n      Be kind."), M + "prompt: must be the path of a file, not the text itself"),
    (monitor_with("schedule: every 1h"), M + "schedule: must be a mapping with keys such as canary, full, timezone"),
    (monitor_with("schedule: {full: hourly}"), M + "schedule.full: 'hourly' is not a schedule; write five cron fields, such as '0 * * * *', or an interval, such as 'every 30m'"),
    (monitor_with("schedule: {timezone: Berlin}"), M + "schedule.timezone: unknown time zone 'Berlin'; write a name such as Europe/Berlin"),
    (monitor_with("confirm: {after: 10}"), M + "confirm.after: '10' is not a duration; write a number and a unit, such as 30s, 10m, 20h or 7d"),
    (monitor_with("baseline: {samples: 0}"), M + "baseline.samples: must be at least 1"),
    (monitor_with("min_pass_rate: 90"), M + "min_pass_rate: must be at most 1"),
    (monitor_with("false_alarms_per_year: inf"), M + "false_alarms_per_year: must be a number, such as 0.5"),
    (monitor_with("params: {api_key: abc}"), M + "params.api_key: " + IN_PARAMS),
    (monitor_with(f"params: {{extra: [{{k: {SECRET}}}]}}"), M + "params.extra[0].k: " + IN_PARAMS),
    (provider_with(f"api_key: {SECRET}"), P + "api_key: a key does not belong in this file; name its variable in api_key_env, or its file in api_key_file"),
    (provider_with(f"api_key_env: {SECRET}"), P + "api_key_env: " + NOT_A_NAME),
    (provider_with("api_key_env: gsk_0123456789abcdefghij"), P + "api_key_env: " + NOT_A_NAME),
    (provider_with("api_key_env: ${KEY}"), P + "api_key_env: " + NOT_A_NAME),
    (provider_with("prices: {m: {input: 1, ouput: 2}}"), P + "prices.m.ouput: unknown key; did you mean 'output'?"),
]  # fmt: skip


@pytest.mark.parametrize(("text", "message"), BAD, ids=[row[1][12:60] for row in BAD])
def test_bad_config(text, message):
    assert problems_of(load, text) == [message]


def test_a_kinds_own_keys_are_not_taken_for_secrets():
    assert load(provider_with("auth: bearer")).providers["main"].model_extra == {"auth": "bearer"}


def test_ordinary_params_are_not_taken_for_secrets():
    text = (
        "params: {max_tokens: 9, eos_token: x, user: task-0123456789abcdefghij, properties: {password: {type: string}}}"
    )
    assert len(load(monitor_with(text)).monitor("my-Bot").params) == 4


def test_all_problems_come_at_once_in_the_order_of_the_file():
    text = provider_with("retries: -1").replace("provider: main", "provider: x") + "    logprobs: maybe\npath: a\n"
    assert [problem.split(": ")[0] for problem in problems_of(load, text)] == [
        f"driftd.yaml:{n}" for n in (4, 7, 10, 11)
    ]


def test_a_missing_file_or_monitor_says_what_to_do():
    assert problems_of(load_config) == [
        "driftd.yaml: no such file; name the config with --config, or start one with `driftd init`"
    ]
    assert problems_of(load(BASE).monitor, "x") == ["there is no monitor 'x'; the monitors are my-Bot"]


def test_place_of():
    config = load(provider_with("region: eu"))
    assert place_of(config, "providers", "main", "region") == "driftd.yaml:4: providers.main.region"
    assert place_of(config, "providers", "main", "absent") == "driftd.yaml:2: providers.main.absent"
    config.path.unlink()
    assert place_of(config, "providers") == "driftd.yaml: providers"


def test_read_secret(monkeypatch):
    monkeypatch.setenv("KEY", "abc\n")
    monkeypatch.setenv("BLANK", "")
    assert read_secret("KEY", None) == read_secret(None, write("key", "\ufeffabc\r\n")) == "abc"
    assert read_secret(None, None) is None
    assert problems_of(read_secret, "BLANK", None) == ["the environment variable BLANK is empty"]
    assert problems_of(read_secret, "ABSENT_KEY", None) == ["the environment variable ABSENT_KEY is not set"]
    assert problems_of(read_secret, None, write("key", "\n")) == ["key: is empty"]
