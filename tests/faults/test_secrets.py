"""Planted secrets, a provider that echoes its key, and a search of everything that driftd writes."""

import re

from sqlalchemy import make_url, select

from benchmarks.faults.processes import Conditions
from benchmarks.faults.world import World
from driftd.demo.loopback import LoopbackServer, completion
from driftd.store import incidents, outbox
from driftd.store.schema import metadata

KEY = "sk-planted-Qm7vX2pLr9TzW4kd"
SIGNING = "cGxhbnRlZC13ZWJob29rLXNlY3JldC0wMTIzNDU2Nzg5"
HOOK_PATH = "planted-hook-H8sn3Vb1"
TOKEN = "planted-token-Zc5yN8wKq2Jf6RtB0uGe"
PASSWORD = "planted-password-D4hs7Lm0"
SECRETS = (KEY, SIGNING, HOOK_PATH, TOKEN, PASSWORD)


def test_no_secret_is_written_anywhere(tmp_path, database_url):
    replies = [(200, completion("the answer", "model"))]
    on_sqlite = database_url.startswith("sqlite")
    with World(tmp_path, database_url) as world, LoopbackServer(lambda _: replies[0]) as echoing:
        world.config["providers"]["main"] |= {"base_url": echoing.url, "api_key_env": "KEY"}
        hook = world.config["notify"]["hook"]
        env = {"KEY": KEY, "SIGNING": f"whsec_{SIGNING}", "HOOK": f"{hook.pop('url')}/{HOOK_PATH}"}
        hook |= {"url_env": "HOOK", "secret_env": "SIGNING"}
        env["DRIFTD_API_TOKEN"] = TOKEN
        url = make_url(database_url).set(password=PASSWORD)
        conditions = Conditions(env if on_sqlite else env | {"DRIFTD_DATABASE_URL": url.render_as_string(False)})
        world.config["log_level"] = "debug"
        world.save()
        world.on_notice = lambda _: True
        daemon = world.start("serve", conditions=conditions)
        world.await_verdicts()
        world.until(lambda: world.read(outbox.backlogs) and "not delivered" in daemon.output)
        world.on_notice = lambda _: False

        replies[0] = 401, {"error": {"message": f"Incorrect API key provided: {KEY}"}}
        world.until(lambda: any(run.status == "inconclusive" for run in world.runs()))
        replies[0] = 200, completion(f"Your key is {KEY}.", f"model-of-{KEY}") | {"system_fingerprint": KEY}
        [incident] = world.until(lambda: world.read(incidents.still_open, "support"))
        world.until(lambda: any(notice["type"] == "incident.opened" for notice in world.received))

        failed = next(run for run in world.runs() if run.status == "inconclusive")
        places = ["monitors/support", f"incidents/{incident.id}", f"runs/{failed.id}", f"runs/{incident.run_id}"]
        paths = ["/", "/metrics", "/review", f"/incidents/{incident.id}/report", "/api/v1/monitors/support/events"]
        paths += [f"{prefix}/{place}" for place in places for prefix in ("", "/api/v1")]
        pages = {path: daemon.get(path, Authorization=f"Bearer {TOKEN}").raise_for_status() for path in paths}
        assert daemon.stop() == 0

        commands = ["status", "history", f"show {failed.id} --json", "export", "export --format csv", "backup copy.db"]
        commands += ["report support -o -", "validate"]
        started = [world.start(*command.split(), conditions=conditions) for command in commands]
        assert [each.wait() for each in started] == [0] * len(started), [each.output[-300:] for each in started]
        if not on_sqlite:
            wrong = {"DRIFTD_DATABASE_URL": url.set(database="missing").render_as_string(False)}
            refused = world.start("serve", conditions=Conditions(env | wrong))
            assert (refused.wait(), "does not exist" in refused.output) == (2, True)

        written = {path: f"{page.headers.raw} {page.text}" for path, page in pages.items()}
        written |= {f"process {number}": each.output for number, each in enumerate(world.processes)}
        written |= {file.name: file.read_bytes().decode("latin-1") for file in tmp_path.rglob("*") if file.is_file()}
        with world.database.read() as tx:
            written |= {table.name: repr(tx.execute(select(table)).all()) for table in metadata.sorted_tables}
        written["notifications"] = repr(world.received)
    # The echo did arrive in these, so the search looks in the right places.
    assert all("[redacted]" in written[place] for place in ("run_samples", "copy.db", "process 0", f"/{places[2]}"))
    leak = re.compile("|".join(secret[-12:] for secret in SECRETS))
    assert [place for place, text in written.items() if leak.search(text)] == []
