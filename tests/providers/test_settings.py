import subprocess
import sys

import pytest

from driftd.config.models import ProviderConfig
from driftd.providers import BadProvider, check_provider, describe_connection, needs_model
from tests.providers.loopback import KEY

APP = {"kind": "http", "base_url": "http://127.0.0.1/ask", "body": {"q": "{{input}}"}, "answer_path": "a"}
SECRET = "sk-live0123456789abcdefghij"


@pytest.mark.parametrize(
    ("settings", "key", "words"),
    [
        ({"kind": "antropic"}, "kind", "did you mean"),
        ({"kind": "zzz"}, "kind", "the kinds are"),
        ({"concurency": 3}, "concurency", "concurrency"),
        ({"region": "eu-west-1"}, "region", "unknown key for kind openai"),
        ({"api_key": SECRET}, "api_key", "api_key_env"),
        ({"base_url": "localhost:8000"}, "base_url", "http://"),
        ({"base_url": ""}, "base_url", "empty"),
        ({"base_url": "http://host:port/v1"}, "base_url", "http://"),
        ({"base_url": "http://[::1"}, "base_url", "http://"),
        ({"kind": "azure", "base_url": "https://{resource}.openai.azure.com"}, "base_url", "http://"),
        ({"base_url": f"https://me:{SECRET}@host"}, "base_url", "password"),
        ({"base_url": f"https://host/v1?key={SECRET}"}, "base_url", "credential"),
        ({"base_url": f"https://host/{SECRET}/v1"}, "base_url", "path"),
        ({"headers": {"Authorization": SECRET}}, "headers.Authorization", "headers_env"),
        ({"headers": {"X-Thing": SECRET}}, "headers.X-Thing", "headers_env"),
        ({"headers": {"X-Team": "a\r\nb: c"}}, "headers.X-Team", "one line"),
        ({"headers": {"X Team:": "a"}}, "headers", "name"),
        ({"headers_env": {"X-Key": "NOT_SET"}}, "headers_env.X-Key", "NOT_SET"),
        ({"api_key_env": "NOT_SET"}, "api_key_env", "NOT_SET is not set"),
        ({"api_key_file": "no/such/file"}, "api_key_file", "no/such/file"),
        ({"api_key_file": __file__}, "api_key_file", "one line"),
        ({"kind": "azure"}, "base_url", "required"),
        ({"kind": "azure", "base_url": "https://host", "api": "assistants"}, "api", "'responses'"),
        ({"kind": "bedrock"}, "region", "required"),
        (APP | {"answer_path": None}, "answer_path", "required"),
        (APP | {"answer_path": "a..["}, "answer_path", "JMESPath"),
        (APP | {"body": {"q": "{input}"}}, "body", "{{input}}"),
        (APP | {"body": '{"q": {{input}} }'}, "body", "JSON"),
        (APP | {"body": ["{{input}}", "{{session}}"]}, "session_path", "required"),
        (APP | {"method": "GET"}, "body", "query"),
    ],
)
def test_bad_settings(settings, key, words):
    with pytest.raises(BadProvider) as raised:
        check_provider("main", ProviderConfig(**settings))
    assert raised.value.key == key
    assert words in raised.value.cause
    assert SECRET not in str(raised.value)


def test_default_urls(monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    for kind, url in {
        "OpenAI": "https://api.openai.com/v1",
        "anthropic": "https://api.anthropic.com",
        "bedrock": "https://bedrock-runtime.eu-west-1.amazonaws.com",
    }.items():
        config = ProviderConfig(kind=kind)
        check_provider("main", config)
        assert describe_connection(config) == {"kind": kind.lower(), "base_url": url}


def test_a_description_shows_changes_and_no_secret():
    def described(**changes):
        settings = APP | {"base_url": "http://me:pw@host/ask?tenant=acme", "api_key_env": "TEST_KEY"}
        return describe_connection(ProviderConfig(**settings | {"headers": {"X-Team": "acme"}} | changes))

    before = described()
    assert (before["base_url"], before["api_key_env"]) == ("http://host/ask", "TEST_KEY")
    assert not any(secret in str(before) for secret in (KEY, "pw", "acme"))
    assert described(concurrency=2, timeout="5s") == before
    for changed, change in {
        "body": {"body": {"q": "{{input}}", "k": 3}},
        "query": {"base_url": "http://host/ask?tenant=other"},
        "headers.x-team": {"headers": {"X-Team": "other"}},
    }.items():
        assert [key for key, value in described(**change).items() if value != before[key]] == [changed]


def test_which_kinds_need_a_model():
    assert (needs_model(ProviderConfig()), needs_model(ProviderConfig(**APP))) == (True, False)


def test_checking_loads_no_http_library():
    code = (
        "import sys; from driftd.providers import check_provider; from driftd.config.models import ProviderConfig;"
        "check_provider('a', ProviderConfig(kind='bedrock', region='eu-west-1'));"
        "print({'httpx', 'aiohttp', 'botocore', 'driftd.providers.kinds.gemini'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


PLUG_IN = """
from driftd.answers import Answer
from driftd.config.models import Section
from driftd.providers.kind import Kind

class Acme(Kind):
    class Options(Section):
        tenant: str

    def url(self, request):
        return self.at(f"/{self.options.tenant}/ask")

    def body(self, request):
        return {"text": request.messages[-1].text}

    def answer(self, reply, headers, request):
        return Answer(reply["said"])
"""


def test_a_kind_from_an_entry_point(server, tmp_path, monkeypatch):
    (tmp_path / "acme_kind.py").write_text(PLUG_IN)
    metadata = tmp_path / "acme_kind-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: acme-kind\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[driftd.providers]\nacme = acme_kind:Acme\nbroken = acme_kind:Gone\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert server.play({"said": f"Hi {KEY}"}).ask(kind="acme", tenant="t1").text == "Hi [redacted]"
    assert (server.seen[0].path, server.seen[0].body) == ("/t1/ask", {"text": "Hello"})
    with pytest.raises(BadProvider, match="tenant: is required"):
        check_provider("main", server.config(kind="acme"))
    with pytest.raises(BadProvider, match="cannot be loaded"):
        check_provider("main", server.config(kind="broken"))
