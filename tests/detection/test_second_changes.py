"""After a drift has ended, a varying mix of backends stays quiet, and any other change is still found."""

import random

import pytest

from benchmarks.detection.simulation import DAILY, DAY
from driftd.detection.history import History
from driftd.detection.state import decode_state
from tests.support.watched import WORDS, Suite, constant, failing, graded

OPENED = ("opened", "drift")


class Backends(Suite):
    """Each backend prefers some of the same few words. `shares` are of the calls; `first` gets the rest."""

    def __init__(self, quiet_days=4):
        self.rng, self.shares = random.Random(1), {}
        super().__init__(16, self.of_mix, schedule=DAILY, keep_detector=True)
        self.days(quiet_days)

    def of_mix(self, case):
        (backend,) = self.rng.choices(["first", *self.shares], [1 - sum(self.shares.values()), *self.shares.values()])
        tastes = random.Random(f"{backend} {case}")
        return graded(case, " ".join(self.rng.choices(WORDS, [tastes.expovariate(1) ** 2 for _ in WORDS], k=6)))

    def days(self, count, **shares):
        self.shares = shares
        for _ in range(count):
            self.next_run(DAY)

    def drift_and(self, ending):
        self.days(3, second=0.5)
        assert self.actions == [OPENED]
        if ending == "accept":
            self.accept()
        self.days(3, **({"second": 0.5} if ending == "accept" else {}))
        assert not self.open_findings


@pytest.mark.parametrize(("ending", "quiet_days"), [("accept", 4), ("accept", 60), ("recover", 4)])
def test_a_mix_is_reported_once(ending, quiet_days):
    suite = Backends(quiet_days)
    suite.drift_and(ending)
    for share in (0.2, 0.5, 0.3, 0.2, 0.4) if ending == "recover" else (0.2, 0.8, 0.8, 0.2, 0.5, 0.8):
        suite.days(2, second=share)
    assert suite.opened == 1


@pytest.mark.parametrize(("ending", "second"), [("accept", 0.3), ("recover", 0)])
def test_a_third_backend_is_no_part_of_that_mix(ending, second):
    suite = Backends()
    suite.drift_and(ending)
    suite.days(5, second=second, third=0.45)
    assert suite.opened == 2


def test_a_case_that_breaks_in_a_mix_pages_that_day():
    suite = Backends()
    suite.drift_and("accept")
    suite.special["c0"] = failing
    suite.days(1, second=0.5)
    assert suite.actions == [OPENED, ("opened", "regression")]


def expects_mix(suite):
    state = decode_state(suite.memory, None)
    return History(state.histories["full"]).is_mixed


@pytest.mark.parametrize(("share", "mixed"), [(1, False), (0.75, True)])
def test_answers_that_were_wholly_replaced_were_no_mix(share, mixed):
    rng, suite = random.Random(0), Suite(12, schedule=DAILY)
    suite.special = {
        f"c{n}": lambda case: graded(case, "Yes indeed.") if rng.random() < share else constant(case) for n in range(10)
    }
    suite.next_run(DAY)
    assert suite.actions == [OPENED]
    suite.accept()
    suite.next_run(DAY)
    assert expects_mix(suite) == mixed
    suite.special["c11"] = lambda case: graded(case, "Yes, but only on Mondays.")
    suite.next_run(DAY)
    assert suite.opened == 2


def test_an_open_drift_that_has_shrunk_a_little_is_cheap_to_follow():
    suite = Backends()
    suite.days(3, second=0.5)
    suite.days(2, second=0.42)
    suite.calls = 0
    suite.days(8, second=0.42)
    assert suite.actions == [OPENED] and suite.calls < 8 * 8 * len(suite.cases)
