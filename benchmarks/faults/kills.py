"""One monitor's life, with the daemon killed in its baseline, a run, a confirmation and a notification."""

import random
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection

from benchmarks.faults.invariants import settle, violations
from benchmarks.faults.world import CASES, SAMPLES, World, unheeded
from driftd.store import baselines, incidents, monitors

KILLS_PER_ROUND = 4
_CONFIRMATION_CALLS = 3 * CASES  # the fewest


@dataclass
class Outcome:
    interrupted: int = 0  # runs and baselines that a kill cut short
    answers_kept: int = 0  # of the baseline, through the kill
    answers_lost: int = 0  # asked for, but not yet stored
    notices_repeated: int = 0
    recoveries: list[float] = field(default_factory=list)  # seconds from a restart to the next verdict


def kill_round(world: World, seed: int) -> Outcome:
    """Raise AssertionError if an invariant breaks. The seed picks the points; what a daemon is doing there varies."""
    chance, outcome = random.Random(seed), Outcome()
    world.save()

    def kill_after(hook: str, count: int, counts: Callable[[Any], object] = bool, incidents: int = 0) -> None:
        """Half the kills land while a request waits, and the rest in what follows it, such as the commit."""
        delay = chance.choice([0.0, chance.expovariate(1 / 0.04)])
        daemon, seen, guard = world.processes[-1], 0, threading.Lock()

        def watch(body: Any) -> bool:
            nonlocal seen
            with guard:
                seen += bool(counts(body))
                due, seen = seen == count, seen + (seen == count)
            if due and delay:
                threading.Timer(delay, daemon.send, [signal.SIGKILL]).start()
            elif due:
                daemon.send(signal.SIGKILL)
            return due and not delay

        setattr(world, hook, watch)
        if daemon.wait() != -signal.SIGKILL:
            raise AssertionError(f"the daemon was not killed: {daemon.output[-3000:]}")
        setattr(world, hook, unheeded)
        if found := violations(world, incidents):
            raise AssertionError("; ".join(found))

    def recover() -> None:
        began = time.monotonic()
        world.start("serve")
        world.await_verdicts()
        outcome.recoveries.append(time.monotonic() - began)

    def slowly(request: Any) -> bool:
        time.sleep(0.06)  # so that the baseline is stored in several batches
        return True

    world.start("serve")
    kill_after("on_call", chance.randint(1, CASES * SAMPLES), slowly)
    asked, kept = len(world.calls), world.read(_baseline_answers)
    outcome.answers_kept, outcome.answers_lost = kept, asked - kept
    recover()
    if (bought := sum(run.calls for run in world.runs(kind="baseline")[1:])) != CASES * SAMPLES - kept:
        raise AssertionError(f"the baseline held {kept} answers, and then bought {bought} more")

    kill_after("on_call", chance.randint(1, 2 * CASES))
    recover()

    def after_breaking(request: Any) -> bool:
        world.broken = True
        return True

    # The receiver is down meanwhile, so that the incident's news is still owed if the kill comes after it opened.
    world.on_notice = lambda notice: notice["type"] == "incident.opened"
    kill_after("on_call", CASES + chance.randint(1, _CONFIRMATION_CALLS), after_breaking, incidents=1)
    world.start("serve")
    kill_after("on_notice", 1, lambda notice: notice["type"] == "incident.opened", incidents=1)

    world.broken = False
    recover()
    world.until(lambda: not world.read(incidents.still_open, "support"))
    settle(world, expected_incidents=1)
    outcome.interrupted = sum(run.status == "interrupted" for run in world.runs(kind=None))
    outcome.notices_repeated = len(world.received) - len({repr(notice) for notice in world.received})
    return outcome


def _baseline_answers(tx: Connection) -> int:
    state, unfinished = monitors.find(tx, "support"), baselines.unfinished(tx, "support")
    baseline_id = unfinished.id if unfinished else state and state.baseline_id
    return sum(baselines.counts(tx, baseline_id, graded=True).values()) if baseline_id else 0
