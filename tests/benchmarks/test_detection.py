"""The loop on real recordings and on synthetic ones, through the benchmark's own scenarios."""

import random

import pytest

from benchmarks.detection import corpus, peers, scenarios, speed, synthetic
from benchmarks.detection.__main__ import SHOP
from benchmarks.detection.simulation import DAY


@pytest.fixture(scope="module")
def shop():
    return corpus.load(SHOP)


def test_a_smaller_model_is_confirmed_in_the_first_run_though_pass_rates_hardly_show_it(shop):
    assert speed.driftd_trial(shop, random.Random(1), speed.SWAP).runs == 1
    theirs = speed.peer_trial(shop, random.Random(1), speed.SWAP)
    assert theirs["MMD, biased, window 1"] == 1 < theirs[peers.PASS_RATES]


@pytest.mark.parametrize("scenario", [scenarios.unchanged, scenarios.wobble])
def test_a_hundred_days_without_change_open_no_incident(shop, scenario):
    assert scenario(shop, random.Random(1), DAY, 100)["incidents"] == 0


@pytest.mark.parametrize(
    "seed",
    [1, "21 harmless {'trouble': 'blip'} 11", "6 harmless {'trouble': 'blip'} 14"],
    ids=["plain", "then a few failures", "then a rare form twice"],
)
def test_a_blip_opens_no_incident(shop, seed):
    assert scenarios.harmless(shop, random.Random(seed), "blip") == {"incidents": 0}


@pytest.mark.parametrize("style", synthetic.STYLES)
def test_a_different_model_is_confirmed_whatever_the_answers_look_like(style):
    assert speed.driftd_trial(synthetic.generate(style, 1, cases=8), random.Random(1), speed.SWAP).runs <= 10
