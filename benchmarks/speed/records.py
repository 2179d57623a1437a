"""Records that would take days to come about, made in the store from a real baseline and a real run."""

import functools
import shutil
import time
from pathlib import Path

from msgspec.structs import replace

from benchmarks.speed.bench import Bench
from benchmarks.speed.project import MONITOR, Project, Usage
from driftd.config.schedule import DAY
from driftd.detection.tuning.baselines import GROWING_DAYS
from driftd.runs import profiles
from driftd.runs.baseline import put_in_use
from driftd.runs.consent import Decision
from driftd.runs.pinned import read_pinned
from driftd.runs.working.files import read_working
from driftd.store import baselines, monitors, pins, runs
from driftd.store.pins import Provenance

HOUR = 3600.0


def with_baseline(bench: Bench, cases: int) -> tuple[Project, Usage]:
    """Also returns what the recording used. Parts share it, since a large one takes a minute."""
    recorded = bench.folder.parent / f"baseline-{cases}"
    used = _record(recorded, bench.model.url(), cases)
    shutil.copytree(recorded, bench.folder / str(cases))
    return Project(bench.folder / str(cases), bench.model.url(), cases), used


@functools.cache
def _record(folder: Path, url: str, cases: int) -> Usage:
    return Project(folder, url, cases).driftd("baseline", MONITOR, "--json")


def baseline_size(project: Project, name: str = MONITOR) -> int:
    with project.runtime() as runtime, runtime.database.read() as tx:
        return sum(baselines.counts(tx, read_pinned(tx, name).baseline_id, graded=True).values())


FROZEN_AFTER = (GROWING_DAYS + 1) * DAY


def age_baseline(project: Project, seconds: float) -> None:
    with project.runtime() as runtime:
        with runtime.database.write() as tx:
            pinned = read_pinned(tx, MONITOR)
            case_ids = [case.id for case in pinned.pin.cases]
            stored = baselines.samples(tx, pinned.baseline_id, case_ids)
            tx.execute(baselines.baseline_samples.delete())
            for samples in stored.values():
                baselines.add_samples(tx, pinned.baseline_id, (replace(each, at=each.at - seconds) for each in samples))
        found = profiles.summarize(runtime.database, pinned.baseline_id, pinned.pin, case_ids)
        with runtime.database.write() as tx:
            profiles.store_summaries(tx, pinned.baseline_id, pinned.pin, found)


def record_frozen_baseline(project: Project) -> None:
    """Every monitor of the project gets a copy of the first one's."""
    project.driftd("baseline", MONITOR)
    age_baseline(project, FROZEN_AFTER)
    now = time.time()
    with project.runtime() as runtime, runtime.database.write() as tx:
        first = read_pinned(tx, MONITOR)
        tallies, stored = baselines.tallies(tx, first.baseline_id), baselines.profiles(tx, first.baseline_id)
        found = [(case_id, tallies[case_id], stored[case_id]) for case_id in tallies]
        for name in project.names[1:]:
            monitors.lock(tx, name, now)
            state, working = monitors.get(tx, name), read_working(runtime.config, name)
            pin_id = pins.add(tx, name, working.pin, working.files)
            pins.adopt(tx, name, pin_id, Provenance(author="benchmark", reason=""), now)
            baseline = baselines.start(tx, name, pin_id, "", now)
            baselines.copy_samples(tx, first.baseline_id, baseline.id, tallies, graded=True)
            profiles.store_summaries(tx, baseline.id, first.pin, found)
            baselines.update(tx, baseline.id, completed_at=now)
            put_in_use(
                tx, runtime.config, state, baseline, working.pin, Decision("benchmark"), now, working.source_digest
            )


def add_hourly_runs(project: Project, days: int) -> None:
    """For every monitor, with their answers for as long as retention would keep those."""
    run_id = project.driftd("run", MONITOR, "--json").result["id"]
    with project.runtime() as runtime, runtime.database.write() as tx:
        result, answers = runs.result(tx, run_id), [stored.sample for stored in runs.samples(tx, run_id)]
        assert result is not None
        states = monitors.all_states(tx)
        for hours_ago in range(24 * days, 0, -1):
            at = result.started_at - hours_ago * HOUR
            for name, state in states.items():
                past = replace(result, id=runs.new_id(at), monitor=name, started_at=at, finished_at=at + 1)
                basis = {"pin_id": state.pin_id, "baseline_id": state.baseline_id}
                runs.start(tx, past.id, name, at, kind="run", case_set="full", trigger="schedule", **basis)
                runs.finish(tx, past, slot=at)
                if hours_ago * HOUR < runtime.config.answer_retention:
                    runs.add_samples(tx, past.id, "first", answers)
