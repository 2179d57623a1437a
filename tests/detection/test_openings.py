import numpy as np

from driftd.answers import Answer
from driftd.detection.features import features_of
from driftd.detection.openings import choose_openings


def openings(texts):
    return choose_openings([features_of(Answer(text=text)).prefixes for text in texts])


def test_openings_come_after_the_start_that_all_answers_share():
    texts = [f"The order is {state} and {when}" for state in ("lost", "late") for when in ("today", "soon", "never")]
    places, _ = openings(texts * 2)
    assert places[:2] == [3, 5]


def test_answers_have_the_same_opening_until_they_part():
    _, (lost_today, lost_soon, late, *_) = openings(["It is lost today", "It is lost soon", "It is late today"] * 2)
    assert list(lost_today == lost_soon) == [True, False, False]
    assert not (lost_today == late).any()


def test_the_same_words_in_another_order_are_another_opening():
    _, (one, other) = openings(["yes no", "no yes"])
    assert not (one == other).any()


def test_copies_of_one_answer_and_empty_answers_have_openings_too():
    for texts in (["Yes."] * 4, [""] * 4, ["Yes."]):
        places, table = openings(texts)
        assert table.shape == (len(texts), len(places))
        assert len(np.unique(table, axis=0)) == 1
