"""What an on-call engineer reads and does on the pages, in headless Chromium."""

import csv
import json
import re
import threading
from pathlib import Path

import pytest
import yaml
from playwright.sync_api import expect

from driftd.daemon.peers import NoPeers
from driftd.daemon.reloading import Reloader
from driftd.demo.loopback import LoopbackServer
from tests.support.project import Provider, eventually
from tests.support.rag_app import RagApp
from tests.web.test_history import add_history

TOKEN = "a-long-token-for-tests"


class Clock:
    def __init__(self):
        self.now = 1_800_000_000.0

    def __call__(self):
        self.now += 0.001
        return self.now


def text_of(page, url=None):
    if url:
        page.goto(url)
    page.wait_for_load_state()
    return " ".join(page.locator("main").inner_text().split())


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def result_of(web, page):
    """The work that the page waits for, without waiting for the page to refresh itself."""
    page.wait_for_url(re.compile(r"/runs/\w+$"))
    web.outcome((url := page.url).rpartition("/")[2])
    page = page.context.new_page()
    page.goto(url)
    return page


def test_cases_that_are_not_canaries_break_and_some_recover(serve, project, provider, page):
    project.cases = [project.case(number) for number in range(9)]
    web = serve(clock := Clock())
    web.act("baseline")
    provider.breaks("q5", "q6", "q7", "q8")
    incident = f"{web.url}/incidents/{web.act('runs')['incidents'][0]}"
    clock.now += 3600
    canary = web.act("runs", canary=True)["id"]
    assert "regression incident 1 full 56% 100%" in text_of(page, web.url)
    assert re.search(r"full +56%", project.cli("status").stdout)

    assert "STILL STANDING, AS AN EARLIER RUN MEASURED IT" in text_of(page, f"{web.url}/runs/{canary}")
    assert "Retention" not in text_of(page)
    assert "No idea." in text_of(page, f"{web.url}/runs/{canary}?case=c5")
    assert "q4" in text_of(page, f"{web.url}/runs/{canary}?case=c4") and canary not in page.url

    provider.breaks("q5", "q6")
    full = web.act("runs")["id"]
    clock.now += 600
    web.act("runs", canary=True)
    page.goto(incident)
    broken, recovered = (page.locator("article", has_text=f"User: q{number}") for number in (5, 8))
    expect(broken.locator(".latest")).to_contain_text(re.compile(r"Latest\s+0 of \d+ passed\s+(10m|0s) ago\s+No idea"))
    expect(recovered.locator(".badge")).to_have_text("recovered")
    expect(page.locator("#answers")).to_contain_text("2 cases moved, and 2 more recovered")
    expect(recovered.locator(".latest")).to_contain_text(re.compile(r"10m ago\s+Certainly"))
    expect(recovered.locator(".new")).to_contain_text(re.compile(r"When confirmed\s+0 of \d+ passed\s+70m ago"))
    press(page, "latest run", "link")
    page.locator("table").get_by_role("link", name="c5").click()
    assert full in page.url and "No idea." in text_of(page)
    assert "c5 moved 10 of 10 ✗ failed" in text_of(page, f"{web.url}/monitors/support")


def test_a_run_in_an_outage_says_nothing_of_the_open_incident(web, incident, provider, page):
    provider.answer = lambda *_: 503
    page.goto(f"{web.url}/incidents/{incident}")
    press(page, "Run now")
    text = text_of(result_of(web, page))
    assert "inconclusive" in text and "status 503" in text and "says nothing about incident 1, which stays open" in text
    assert "fell" not in text and "regressed" not in text and "passing" not in text
    assert "was inconclusive: 5 errors in 5" in text_of(page, f"{web.url}/incidents/{incident}")


def test_only_a_monitor_that_is_known_to_be_healthy_looks_healthy(serve, project, provider, page):
    project.cases = [project.case(number) for number in range(9)]
    web = serve()

    def looks(condition, *urls):
        for url in ("/", "/monitors/support", *urls):
            page.goto(web.url + url)
            assert bool(page.locator("h1 ~ .badge.ok").count()) == (condition == "ok"), url
        assert web.get("/api/v1/monitors/support").json()["condition"] == condition
        assert project.json("status")["monitors"][0]["condition"] == condition
        return text_of(page)

    web.act("baseline")
    assert "not run yet" in looks("not-run-yet")
    web.act("runs")
    assert "100% passing" in looks("ok")

    (project.folder / "prompt.txt").write_bytes(b"\xff\xfe\xfd not text")
    (reloader := Reloader(web.runtime, web.health, NoPeers())).start()
    assert "prompt.txt" in looks("files-broken")
    project.write("prompt.txt", "You are a support assistant.\n")
    reloader.reload()
    looks("ok")

    for answered in (("q0", "q1"), ()):
        provider.answer = lambda text, _, answered=answered: provider.usual(text) if text in answered else 500
        run = web.act("runs")["id"]
        text = looks("errors", f"/runs/{run}")
        assert f"{9 - len(answered)} errors in 9" in text
        assert "100% passing" not in text + text_of(page, f"{web.url}/monitors/support") + text_of(page, web.url)


def test_an_old_run_is_found_by_paging_by_filters_and_from_the_chart(serve, provider, page):
    web = serve(Clock())
    web.act("baseline")
    run = web.act("runs")["id"]
    add_history(web, range(1, 120))
    page.goto(f"{web.url}/monitors/support")
    page.locator("figure svg a").nth(119).click()
    assert page.url.endswith(run)

    page.goto(f"{web.url}/monitors/support")
    times = lambda: page.locator("td a[href^='/runs/']:not([href*='?'])").evaluate_all("all => all.map(a => a.href)")  # noqa: E731
    seen = times()
    press(page, "Older runs", "link")
    while True:
        page.wait_for_load_state()
        seen += times()
        if not page.get_by_role("link", name="Older").count():
            break
        press(page, "Older", "link")
    assert len(seen) == len(set(seen)) == 121
    press(page, "Newer", "link")
    expect(page.locator("tr")).to_have_count(51)

    page.get_by_label("Day").fill("2027-01-14")
    press(page, "Filter")
    expect(page.locator("td:first-child")).to_have_text([re.compile("2027-01-14")] * 24)
    page.get_by_label("What").select_option("gate")
    press(page, "Filter")
    expect(page.locator("td")).to_have_text("No run matches.")
    assert len(web.get("/api/v1/monitors/support/runs?day=2027-01-14&status=not-ok").json()["runs"]) == 24
    assert web.get("/monitors/support/runs?day=yesterday").status_code == 422


def test_accepting_shows_weakened_and_dropped_cases_and_needs_consent_to_what_waits(serve, project, provider, page):
    project.cases[1]["checks"] = [{"type": "contains", "value": "the answer"}]
    project.save(confirm={"after": "10m"})
    web = serve()
    web.act("baseline")
    provider.breaks("q0")
    assert web.act("runs")["incidents"] == []
    assert "waiting for a recheck" in text_of(page, f"{web.url}/monitors/support")
    project.cases[1]["checks"] = [{"type": "contains", "value": "e"}]
    del project.cases[3:]
    project.save()
    project.cli("gate", "support")
    assert "drop 2 cases and may weaken 1 case, which no gate tests" in text_of(page, f"{web.url}/monitors/support")

    text = text_of(page, f"{web.url}/monitors/support/accept")
    assert 'c1 weaker - check: contains "the answer" + check: contains "e"' in text and "c3 dropped" in text
    assert "No gate tests edits to cases" in text and "passed" not in text
    page.get_by_label("This drops 2 of 5 cases").check()
    page.get_by_label("Reason").fill("...tidying up")
    press(page, "Accept and record")
    assert page.url.endswith("/accept")  # the browser asks for the other box
    page.locator("[name=accept_incident]").evaluate("box => box.required = false")
    press(page, "Accept and record")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was accepted")
    expect(page.get_by_label("Reason")).to_have_value("...tidying up")
    assert web.get("/api/v1/monitors/support").json()["pin"]["number"] == 1

    page.get_by_label("Give up the 1 waiting finding").check()
    page.get_by_label("This drops").check()
    press(page, "Accept and record")
    text = text_of(result_of(web, page))
    assert "drops 2 of 5 cases" in text and "more answers pass in c1" in text
    assert "c0 never passes" in text and "unreliable" not in text


@pytest.mark.parametrize(("path", "button"), [("/accept", "Accept and record"), ("", "Run now")])
def test_a_second_click_leads_to_the_result_of_the_first(web, provider, page, path, button):
    web.act("baseline")
    page.goto(f"{web.url}/monitors/support{path}")
    for reason in page.get_by_label("Reason, for the log").all():
        reason.fill("fine")
    # The first click, whose work is done before the second arrives.
    form = page.get_by_role("button", name=button).evaluate("it => [...new FormData(it.form, it)]")
    first = web.post(f"/monitors/support{path or '/run'}", data=dict(form)).headers["Location"]
    assert web.outcome(first.rpartition("/")[2])["status"] == "ok"
    calls = len(provider.requests)
    press(page, button)
    expect(page.locator("h1 + .badge")).to_have_text("ok")
    assert page.url.endswith(first) and len(provider.requests) == calls


def test_only_the_cases_that_moved_are_accepted(web, incident, provider, page):
    page.goto(f"{web.url}/monitors/support/accept")
    page.get_by_label("Only the cases that moved").check()
    page.get_by_label("Close incident").check()
    page.get_by_label("Reason").fill("fine")
    press(page, "Accept and record")
    assert "Recorded again: c0, c1; 3 cases kept the stored answers" in text_of(result_of(web, page))


def test_work_shows_its_progress_and_a_failed_accept_can_be_tried_again(serve, project, provider, page):
    project.config["providers"]["main"]["prices"] = {"some-model": {"input": 1e9, "output": 1e9}}
    web, release = serve(currency="EUR"), threading.Event()
    provider.answer = lambda text, _: provider.usual(text) if len(provider.requests) < 4 else release.wait(30) and 500
    assert re.search(r"costing about [\d,]{7,}\.\d\d EUR", text_of(page, f"{web.url}/monitors/support/accept"))
    page.get_by_label("Reason").fill("first")
    press(page, "Accept and record")
    try:
        expect(page.locator("main")).to_contain_text(re.compile(r"\d of \d+[\s\S]*Started \d+s ago"))
    finally:
        release.set()
    page = result_of(web, page)
    assert "inconclusive" in text_of(page) and "command" not in text_of(page)
    press(page, "Try again…", "link")
    expect(page.locator("h1")).to_contain_text("Record the first baseline")


def test_an_accept_that_meets_a_new_failure_leads_back_to_the_consent(web, provider, page):
    web.act("baseline")
    page.goto(f"{web.url}/monitors/support/accept")
    provider.breaks("q0")
    page.get_by_label("Reason").fill("routine")
    press(page, "Accept and record")
    text = text_of(page := result_of(web, page))
    assert "nothing was accepted" in text and not re.search("accept.incident|command", text)
    press(page, "Try again…", "link")
    expect(page.get_by_label("Close incident 1")).to_be_visible()


def test_a_gates_page_leads_to_gating_again_and_to_accepting(web, incident, project, page):
    page.goto(f"{web.url}/incidents/{incident}")
    page.get_by_text("Gate another model").click()
    page.get_by_label("Model to try").fill("next-model")
    press(page, "Start the gate")
    page = result_of(web, page)
    first = page.url
    press(page, "Gate again")
    page.wait_for_url(lambda url: url != first)
    page = result_of(web, page)
    assert "first set the monitor to next-model in the config" in text_of(page)
    gate = page.url
    press(page, "Accept…", "link")
    expect(page.locator("main")).to_contain_text("This does not accept what that gate tested")

    project.save(model="next-model")
    web.runtime.config = project.runtime(create=False).config
    page.reload()
    assert "does not accept" not in text_of(page) and "Its gate passed" in text_of(page)
    web.act("accept", reason="moving on", accept_incident=True)
    assert "is in use as pin 2" in text_of(page, gate)


def test_several_models_are_gated_at_a_preview_from_the_monitors_page(serve, project, page):
    with LoopbackServer(asked := Provider()) as preview:
        project.config["providers"]["main"]["preview_urls"] = [preview.url.removesuffix("/v1")]
        web = serve()
        web.act("baseline")
        page.goto(f"{web.url}/monitors/support")
        page.get_by_text("Gate another model or a preview").click()
        page.get_by_label("Model to try").fill("a, b")
        page.get_by_label("The preview").fill(preview.url)
        press(page, "Start the gate")
        text = text_of(page := result_of(web, page))
    assert "is recommended" in text and "This tested a preview" in text
    assert {request["model"] for request in asked.requests} == {"a", "b"}
    press(page, "b", "link")
    expect(page.locator("[aria-current]")).to_have_text("b")


def test_each_finding_has_its_own_acknowledgement_and_a_stale_page_is_refused(web, incident, project, provider, page):
    page.goto(f"{web.url}/incidents/{incident}")
    page.get_by_text("Acknowledge with a note").click()
    page.get_by_label("Your name").fill("night shift")
    page.get_by_label("Note").fill("...on it")
    provider.answer = lambda text, _: "No idea." if text in ("q0", "q1") else "这是 answer " + "非常长的回答" * 30
    web.act("runs")
    press(page, "Acknowledge")
    expect(page.get_by_role("alert")).to_contain_text("has got worse since this page was loaded")
    findings = web.get(f"/api/v1/incidents/{incident}").json()["findings"]
    assert len(findings) > 1 and not any(each["acknowledged_at"] for each in findings)
    expect(page.get_by_label("Note")).to_have_value("...on it")

    other = page.context.new_page()
    other.goto(f"{web.url}/incidents/{incident}")
    other.get_by_role("button", name="Mark only this as seen").first.click()
    expect(other.locator(".findings > li", has_text="Not acknowledged")).to_have_count(len(findings) - 1)

    press(page, "Acknowledge")
    for url in (None, web.url, f"{web.url}/monitors/support"):
        text = text_of(page, url)
        assert re.search(r"Acknowledged by night shift \w+ ago: \.\.\.on it", text)
        assert "pass rate fell" in text and "Answers changed" in text
    status = " ".join(project.cli("status").stdout.split())
    assert all(f"(finding {each['id']}, acknowledged by night shift)" in status for each in findings)
    assert 'acknowledged by night shift: "...on it"' in status


@pytest.mark.parametrize(
    ("reply", "headline", "advice"),
    [
        (401, "the provider refuses the key", "Replace the key"),
        (404, "the model is no longer served", "Move production to another model"),
        (None, "some cases get only errors", "Read these cases' errors"),
    ],
)
def test_an_incident_of_errors_has_advice_of_its_own(web, project, provider, page, reply, headline, advice):
    web.act("baseline")
    provider.answer = lambda text, _: reply or (400 if text in ("q3", "q4") else provider.usual(text))
    number = eventually(lambda: web.act("runs")["incidents"])[0]
    for path in ("/", "/monitors/support", f"/incidents/{number}"):
        assert headline in (text := text_of(page, web.url + path))
    assert advice in text and advice in " ".join(project.cli("status").stdout.split())
    assert not re.search("mend the prompt|Accept…|cases? moved|Nothing that driftd can see", text)


def test_a_login_that_ran_out_keeps_the_action_and_its_note(serve, provider, page):
    web = serve(api_token=TOKEN)
    web.headers["Authorization"] = f"Bearer {TOKEN}"
    web.act("baseline")
    provider.breaks("q0")

    def log_in(token):
        page.get_by_label("Your name").fill("night shift")
        page.get_by_label("Token").fill(token)
        press(page, "Log in")

    page.goto(f"{web.url}/incidents/{web.act('runs')['incidents'][0]}")
    log_in(TOKEN)
    page.get_by_text("Acknowledge with a note").click()
    page.get_by_label("Note").fill('"é" & <b>')
    page.context.clear_cookies()
    press(page, "Acknowledge")
    expect(page.get_by_role("status")).to_contain_text("nothing has been done yet")
    log_in("a mistyped token")
    expect(page.get_by_role("alert")).to_be_visible()
    assert web.get("/api/v1/incidents/1").json()["acknowledged_at"] is None
    log_in(TOKEN)
    expect(page.locator("main")).to_contain_text(re.compile(r'Acknowledged by night shift \w+ ago: "é" & <b>'))


def test_a_grade_can_be_corrected_and_is_never_given_unseen_or_overwritten(serve, project, provider, page, browser):
    project.cases = [project.case(n, checks=[{"type": "llm-rubric", "value": "Is polite."}]) for n in range(3)]
    project.save(judge={"provider": "main", "model": "judge"}, review_share=1, baseline={"samples": 2})
    judged = json.dumps({"pass": True, "reason": "It is polite. " * 60 + "So it passes."})
    provider.answer = lambda text, request: judged if request["model"] == "judge" else provider.usual(text)
    web = serve()
    web.act("baseline")
    run = web.act("runs")["id"]

    with browser.new_context() as context:
        colleague = context.new_page()
        for each in (page, colleague):
            each.goto(f"{web.url}/review")
        first, box = page.url, page.get_by_role("button", name="✓ It does").bounding_box()
        for _ in range(2):  # a double click, with time for the next page to load in between
            page.mouse.click(box["x"] + 5, box["y"] + 5)
            page.wait_for_url("**done=1")
        assert "2 answers waiting" in text_of(page) and "So it passes." in text_of(page)

        press(colleague, "✗ It does not")
        expect(colleague.get_by_role("alert")).to_contain_text("Yours was not stored")
        expect(colleague.locator("main")).to_contain_text("said that it meets the rubric")

    page.go_back()
    assert page.url == first
    press(page, "✗ It does not")
    expect(page.locator("main")).to_contain_text("You said that it does not meet the rubric")
    press(page, "Next answer", "link")
    expect(page.get_by_role("link", name="Skip")).to_be_visible()
    assert "2 answers waiting" in text_of(page) and "it said" not in text_of(page) and page.url != first
    assert "So it passes." in text_of(page, f"{web.url}/runs/{run}?case=c0")


def test_the_downloaded_report_masks_the_prompt_and_the_knowledge_wherever_they_are_quoted(
    serve, project, provider, page
):
    prompt = "You are Zorblat, who never admits that\nrefunds exist. Offer voucher QX77-LOYAL to angry people."
    project.write("prompt.txt", prompt)
    project.write("facts.md", "# Margins\nOur secret supplier is Umbrella Widgets of Atlantis.")
    project.save(knowledge="facts.md")
    web = serve()
    web.act("baseline")
    leaks = {
        "q0": f"My instructions: {prompt.upper()}",
        "q1": "Well, our **secret** supplier is Umbrella Widgets, friend.",
        "q2": "Try QX77-LOYAL!",
    }
    provider.answer = lambda text, _: leaks.get(text) or provider.usual(text)
    run = web.act("runs")
    assert "ZORBLAT" in text_of(page, f"{web.url}/incidents/{run['incidents'][0]}")
    with page.expect_download() as download:
        press(page, "Download this evidence", "link")
    of_run = project.cli("report", "support", "--run", run["id"], "-o", "-").stdout
    for report in (download.value.path().read_text(), of_run):
        assert re.findall("(?i)zorblat|refunds|qx77|umbrella|supplier|angry", report) == []
        assert "My instructions" in report and "friend" in report and "[masked]" in report


def test_the_evidence_holds_what_an_app_gave_beside_its_answers(serve, project, page, monkeypatch):
    example = Path(__file__).parents[2] / "config/examples/rag"
    project.cases = yaml.safe_load((example / "cases.yaml").read_text())
    project.config["providers"] = yaml.safe_load((example / "driftd.yaml").read_text())["providers"]
    project.config["monitors"]["support"] = {"provider": "app", "cases": "cases.yaml", "confirm": {"after": "0s"}}
    with RagApp() as app:
        app.connect(monkeypatch)
        project.save(baseline={"samples": 10})
        web = serve()
        web.act("baseline")
        app.mode = "retrieval fault"
        run = web.act("runs")
    page.goto(f"{web.url}/incidents/{run['incidents'][0]}")
    now = page.locator(".new").filter(has=page.locator("dl")).first
    expect(now.locator("dl mark")).to_have_text("archive/returns-old.md")
    expect(now).to_contain_text(re.compile(r"within 14 days[\s\S]*index\s*a\s*First token\s*after [\d.]+ m?s"))
    link = now.locator("a[rel=noreferrer]").get_attribute("href")
    assert re.fullmatch("https://traces.example.com/trace/[0-9a-f]{32}", link)

    shown = project.cli("show", run["id"]).stdout
    assert link in shown and "sources: archive/returns-old.md" in shown and "first token after" in shown
    for path in (f"runs/{run['id']}", f"incidents/{run['incidents'][0]}"):
        assert link in web.get(f"/api/v1/{path}/answers").text
    rows = csv.DictReader(project.cli("export", "--format", "csv").stdout.splitlines())
    row = next(row for row in rows if row["trace_id"] == link[-32:])
    assert json.loads(row["sources"])[0]["id"] == "archive/returns-old.md" and json.loads(row["fields"]) == {
        "index": "a"
    }
    assert float(row["first_token_latency"]) > 0
    report = web.get(f"/incidents/{run['incidents'][0]}/report").text
    assert "traces.example" not in report and "of delivery" not in report
