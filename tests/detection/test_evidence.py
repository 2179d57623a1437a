"""Every p-value is valid when nothing changed, on answers of many kinds; and wobble is told from change."""

import math
import random
from collections import defaultdict

import numpy as np
import pytest

from driftd.answers import Answer, Finish, Source, Usage
from driftd.detection.contrast import DRIFT_SIGNALS, REGRESSION_SIGNALS, Contrast
from driftd.detection.evidence import Size, across_cases, case_drift, case_regression, under_floor
from driftd.detection.noise import NO_HISTORY
from driftd.stats import exact
from tests.support.watched import WORDS, graded


def lopsided(rng):
    """Mostly one answer, with ties, a heavy tail, and every optional signal."""
    text = "Yes" if rng.random() < 0.6 else " ".join(rng.choices(WORDS, k=min(200, int(rng.paretovariate(0.8)))))
    yes = rng.choice([0.2, 0.5, 0.9])
    answer = Answer(
        text,
        rng.choice([Finish.STOP] * 3 + [Finish.LENGTH]),
        usage=Usage(reasoning=rng.choice([0, 10, 500])),
        sources=tuple(map(Source, rng.sample("abcd", 2))),
        logprobs={"Yes": math.log(yes), "No": math.log(1 - yes)},
    )
    return graded("c", answer, rng.random() < 0.7, rng.choice([0.2, 0.9, 0.9, 1.0]))


@pytest.mark.parametrize(("old", "new"), [(12, 3), (5, 11)])
def test_no_p_value_is_small_more_often_than_it_says(old, new):
    rng, noise, trials = random.Random(old), np.random.default_rng(old), 250
    pool = [lopsided(rng) for _ in range(300)]
    varied = [each for each in pool if each.answer.text != "Yes"]
    p_values = defaultdict(list)
    for _ in range(trials):
        cases = [Contrast(rng.choices(of, k=old), rng.choices(of, k=new), noise, 32) for of in (pool, *[varied] * 3)]
        for signal in REGRESSION_SIGNALS + DRIFT_SIGNALS:
            p_values[signal].append(across_cases(cases, signal, NO_HISTORY).p_value)
        for signal in REGRESSION_SIGNALS:
            p_values[f"one case's {signal}"].append(case_regression(cases[0], signal).p_value)
        p_values["one case's answers"].append(case_drift(cases[0]).p_value)
    for name, found in p_values.items():
        assert min(found) < 0.5, name
        for level in (0.01, 0.05, 0.15):
            assert exact.binomial_tail(sum(p <= level for p in found), trials, level) > 1e-3, (name, level)


@pytest.mark.parametrize("rates", [(0.8, 0.8, 0.8), (1.0, 1.0, 0.4), (0.95, 0.85, 0.6)])
def test_a_rate_exactly_at_its_floor_is_seldom_called_lower(rates):
    rng, trials = random.Random(1), 600
    sides = [graded("c", "No", False), graded("c", "Yes")]
    low = 0
    for _ in range(trials):
        new = {str(n): [sides[rng.random() < rate] for _ in range(15)] for n, rate in enumerate(rates)}
        low += under_floor({case: Contrast([], each, None) for case, each in new.items()}, 0.8, ["2"]).p_value <= 0.05
    assert exact.binomial_tail(low, trials, 0.05) > 1e-3


def test_identical_constant_samples_give_finite_evidence_of_nothing():
    same = [graded("c", "Yes", score=1.0)] * 20
    contrast = Contrast(same, same, np.random.default_rng(0))
    found = [across_cases([contrast] * 3, signal, NO_HISTORY) for signal in REGRESSION_SIGNALS + DRIFT_SIGNALS]
    found += [case_drift(contrast), case_regression(contrast, "pass_rate"), case_regression(contrast, "score")]
    assert {(each.p_value, each.effect, each.z, each.size) for each in found} == {(1.0, 0.0, 0.0, Size.WOBBLE)}


@pytest.mark.parametrize(("replaced", "size"), [(3, Size.WOBBLE), (15, Size.LARGE)])
def test_a_tenth_of_answers_replaced_at_temperature_zero_is_significant_but_only_wobble(replaced, size):
    usual, other = graded("c", "Paris"), graded("c", "It is Paris")
    noise = np.random.default_rng(0)
    cases = [Contrast([usual] * 20, [other] * replaced + [usual] * (31 - replaced), noise) for _ in range(20)]
    found = [across_cases(cases, signal, NO_HISTORY) for signal in DRIFT_SIGNALS]
    assert min(each.p_value for each in found) < 1e-8
    assert max(each.size for each in found) is size
