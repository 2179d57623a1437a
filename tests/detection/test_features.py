import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftd.answers import Answer, Sample, ToolCall
from driftd.config.schedule import DAY
from driftd.detection.features import TRAITS, features_of
from driftd.detection.profile import FAILED, UNUSUAL, build_profile, decode_profile, grown_profile, outdated, read
from tests.support.watched import graded


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        (" \n", "empty"),
        ("[No]", "plain text"),
        ("[1] First, unpack it.", "plain text"),
        ('{"b": 1, "a": [2]}', "JSON with the keys a, b"),
        ("```json\n[1, 2]\n```", "a JSON list in code fences"),
        ('{"a": ', "broken JSON"),
        ("[" * 100_000, "broken JSON"),
        ("Run ```ls```", "text with code fences"),
    ],
    ids=range(8),
)
def test_shapes(text, shape):
    assert features_of(Answer(text)).traits[TRAITS.index("shape")] == shape


def test_the_order_of_argument_keys_and_the_id_of_a_call_are_irrelevant():
    one, other = ToolCall("f", {"a": 1, "b": 2}, "call_1"), ToolCall("f", {"b": 2, "a": 1}, "call_2")
    assert len({features_of(Answer("", tool_calls=(call,))).identity for call in (one, other)}) == 1


@pytest.mark.parametrize(
    ("one", "other"), [("退款将在三天内到账", "退款将在五天内到账"), ("คืนเงินในสามวัน", "คืนเงินในห้าวัน")]
)
def test_like_texts_without_spaces_share_most_grams(one, other):
    grams = [set(features_of(Answer(text)).grams) for text in (one, other)]
    assert 0.5 < len(grams[0] & grams[1]) / len(grams[0]) < 1


def test_a_profile_stops_growing_with_the_length_of_its_answers():
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnop "), (3, 200_000))
    short, long = (build_profile([graded("c", "".join(row[:size])) for row in letters]) for size in (60_000, None))
    assert len(long) < 1.1 * len(short) < 100_000


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text(st.characters(), max_size=30), min_size=2, max_size=6))
def test_any_text_reads_as_finite_numbers_against_any_baseline(texts):
    new, *old = (graded("c", text) for text in texts)
    assert np.isfinite(read(build_profile(old), new)).all()


def test_a_profile_that_grows_keeps_its_rates_and_is_built_again_a_few_at_a_time():
    samples = [Sample("c", 100.0 * (n // 20), Answer("Yes" if n % 7 else "No"), bool(n % 7)) for n in range(22)]
    grown = functools.reduce(grown_profile, samples[20:], build_profile(samples[:20]))
    lazy, whole = decode_profile(grown), decode_profile(build_profile(samples))
    assert (lazy.size, lazy.times) == (whole.size, whole.times)
    assert [lazy.means[each] for each in (FAILED, UNUSUAL)] == pytest.approx(
        [whole.means[FAILED], whole.means[UNUSUAL]]
    )

    profiles = dict.fromkeys(map(str, range(100)), grown)
    assert [len(outdated(profiles, (), now)) for now in (DAY, 8 * DAY)] == [0, 4]
    assert len(outdated(profiles, ("another rule",), DAY)) == 100
    assert outdated({"c": build_profile(samples)}, (), 8 * DAY) == []
    assert outdated({"c": functools.reduce(grown_profile, samples[4:6], build_profile(samples[:4]))}, (), DAY) == ["c"]
