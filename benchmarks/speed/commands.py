"""Every command and page, at a usual size and at ten times the cases and monitors. Each command is timed once."""

import json
import statistics
from collections.abc import Iterator

import yaml

from benchmarks.speed.bench import Bench, table
from benchmarks.speed.project import MONITOR, PROMPT, Project, suite
from benchmarks.speed.records import add_hourly_runs, record_frozen_baseline

CASES, MONITORS, DAYS = 50, 3, 2
LOG_LINES_PER_CASE = 20
QUIET = (
    "--help",
    "init starter",
    "validate",
    "run {monitor}",
    "run {monitor} --dry-run",
    "status",
    "history",
    "show {monitor}",
    "review --json",
    "export --rows runs -o runs.csv",
    "export {monitor} --rows answers -o answers.jsonl",
    "cases log {monitor}",
    "cases import chats.jsonl -o drafts.yaml",
    "import promptfoo promptfooconfig.yaml -o imported",
    "compare old.jsonl new.jsonl",
    "prune",
    "backup copy.backup",
    "restore copy.backup",
)
IN_AN_INCIDENT = ("run {monitor}", "show {monitor} --all", "report {monitor} -o report.html", "ack {monitor}")
AFTER_AN_EDIT = (
    "prompt diff {monitor}",
    "gate {monitor}",
    "accept {monitor} --reason edited --accept-incident",
    "prompt log {monitor}",
    "prompt rollback {monitor} --reason undone",
    "baseline {monitor}",
    "cases add {monitor} --input #1 --contains order --reason missed",
)
PAGES = (
    "/",
    "/monitors/{monitor}",
    "/monitors/{monitor}/accept",
    "/runs/{run}",
    "/incidents/1",
    "/incidents/1/report",
    "/review",
    "/runbook",
    "/metrics",
    "/api/v1/monitors",
    "/api/v1/monitors/{monitor}/runs",
    "/api/v1/runs/{run}",
    "/api/v1/incidents/1",
)

Timings = Iterator[tuple[str, float]]


def measure(bench: Bench) -> None:
    usual, large = (dict(_timings(bench, times)) for times in (1, max(2, round(10 * bench.scale))))
    rows = [(name, f"{usual[name] * 1000:,.0f}", f"{large[name] * 1000:,.0f}") for name in usual]
    table(("", "ms at the usual size", "ms at ten times"), rows)


def _timings(bench: Bench, times: int) -> Timings:
    folder = bench.folder / str(times)
    project = Project(folder, bench.model.url(), CASES * times, MONITORS * times, confirm={"after": "0s"})
    record_frozen_baseline(project)
    add_hourly_runs(project, DAYS)
    _write_inputs(project)
    yield from _commands(project, QUIET)
    project.save(bench.model.url("broken"))
    yield from _commands(project, IN_AN_INCIDENT, ", in an incident")
    yield from _pages(project, bench.rounds)
    project.save(bench.model.url())
    (folder / "prompt.txt").write_text(f"{PROMPT}\nSign with the shop's name.")
    yield from _commands(project, AFTER_AN_EDIT)


def _commands(project: Project, lines: tuple[str, ...], when: str = "") -> Timings:
    for line in lines:
        used = project.driftd(*line.format(monitor=MONITOR).split(), codes=(0, 1) if when else (0,))
        yield f"`{line.format(monitor='M')}`{when}", used.cpu


def _pages(project: Project, rounds: int) -> Timings:
    with project.serving() as daemon:
        run = daemon.http.get("/api/v1/incidents/1").raise_for_status().json()["run_id"]
        for page in PAGES:
            path = page.format(monitor=MONITOR, run=run)
            seconds = statistics.median(daemon.seconds_for(path) for _ in range(rounds))
            yield f"`{page.format(monitor='M', run='ID')}`", seconds


def _write_inputs(project: Project) -> None:
    folder, cases = project.folder, suite(project.cases)
    chats = (
        {"messages": [{"role": "user", "content": f"{case['input']}. Write to customer{line}@example.com"}]}
        for case in cases
        for line in range(LOG_LINES_PER_CASE)
    )
    (folder / "chats.jsonl").write_text("\n".join(map(json.dumps, chats)))
    tests = [{"vars": {"question": case["input"]}, "assert": case["checks"]} for case in cases]
    promptfoo = {"prompts": ["{{question}}"], "providers": ["openai:chat:m"], "tests": tests}
    (folder / "promptfooconfig.yaml").write_text(yaml.safe_dump(promptfoo))
    for name in ("old.jsonl", "new.jsonl"):
        run = project.driftd("run", MONITOR, "--json").result["id"]
        project.driftd("export", "--run", run, "--rows", "answers", "-o", name)
