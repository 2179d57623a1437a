"""Baselines and confirmations, and quiet runs on other kinds of answers. Each is timed once."""

from collections.abc import Iterator
from typing import get_args

from benchmarks.speed.bench import Bench, table
from benchmarks.speed.model import Behaviour, Style
from benchmarks.speed.project import MONITOR, Project, Usage
from benchmarks.speed.records import with_baseline

FEW, MANY, OTHER_STYLES = 20, 5000, 500
CHANGES: dict[Behaviour, str] = {"broken": "confirming that 5% of cases broke", "swapped": "confirming a new model"}
FIGURES = ("cases", "verdict", "calls", "s of CPU", "ms of CPU per call", "peak MiB")

Row = tuple[object, ...]


def measure(bench: Bench) -> None:
    table(("", *FIGURES), (row for cases in (FEW, bench.scaled(MANY)) for row in _life(bench, cases)))
    table(("answers", *FIGURES), (row for style in get_args(Style) for row in _styled(bench, style)))


def _life(bench: Bench, cases: int) -> Iterator[Row]:
    project, used = with_baseline(bench, cases)
    yield _row("baseline", project, used)
    project.keep("quiet")
    for behaviour, title in CHANGES.items():
        project.go_back("quiet")
        project.save(bench.model.url(behaviour))
        yield _row(title, project, project.driftd("run", MONITOR, "--json", codes=(0, 1)))


def _styled(bench: Bench, style: Style) -> Iterator[Row]:
    project = Project(bench.folder / style, bench.model.url(style=style), bench.scaled(OTHER_STYLES))
    for command in ("baseline", "run"):
        yield _row(f"{style}: {command}", project, project.driftd(command, MONITOR, "--json"))


def _row(title: str, project: Project, used: Usage) -> Row:
    status, calls = used.result["status"], used.result["calls"]
    costs = f"{used.cpu:.1f}", f"{used.cpu / calls * 1000:.2f}", f"{used.peak_mib:.0f}"
    return title, f"{project.cases:,}", status, f"{calls:,}", *costs
