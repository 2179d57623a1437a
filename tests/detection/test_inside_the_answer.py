"""Changes inside long answers are found soon, and the finding says what they are."""

import json
import random
import re

import pytest
from msgspec.structs import replace

from benchmarks.detection import content, faults
from driftd.answers import Answer, Source
from driftd.detection.features import hash_of
from driftd.detection.profile import LENGTH
from driftd.detection.shares import Target
from driftd.findings import IgnoreOffer, PhraseChange
from driftd.reports.findings import summary
from tests.support.watched import Suite, graded

DAY = 86400.0
DAILY = {"schedule": {"full": "0 6 * * *"}}
VOCABULARY = [first + second for first in ("ba", "ke", "mi", "so", "tu", "ra") for second in ("ln", "rg", "sk", "nd")]


def prose(seed):
    """No two answers are alike, and most have a word in bold."""
    rng = random.Random(seed)

    def answer(case):
        words = [rng.choices(VOCABULARY, k=rng.randint(5, 9)) for _ in range(6)]
        words[2][2] = f"**{words[2][2]}**" if rng.random() < 0.8 else words[2][2]
        words[4][1] = f"({words[4][1]})"
        return graded(case, " ".join(f"{' '.join(each).capitalize()}." for each in words))

    return answer


def altered(usual, edit, share=1.0):
    rng = random.Random(0)

    def answer(case):
        sample = usual(case)
        return replace(sample, answer=Answer(edit(sample.answer.text))) if rng.random() < share else sample

    return answer


def watching(usual, size=12, **settings):
    suite = Suite(size, usual, keep_detector=True, **DAILY, **settings)
    for _ in range(4):
        suite.next_run(DAY)
    assert not suite.changes
    return suite


def told_within(suite, runs):
    before = len(suite.changes)
    for _ in range(runs):
        suite.next_run(DAY)
        if len(suite.changes) > before:
            return suite.changes[before].findings[0]
    pytest.fail(f"nothing was found in {runs} runs")


@pytest.mark.parametrize(
    ("fault", "share", "runs", "words"),
    [
        (faults.no_bold, 1, 1, r"bold text is gone \(from [78]\d% of answers to none\)"),
        (faults.new_sentence, 1, 1, r'"Let us take a closer look\." is new \(from none to 100% of answers\)'),
        (faults.new_sentence, 0.1, 8, r'"Let us take a closer look\." is (new|more common) .* example ".*closer look'),
        (faults.foreign_word, 0.1, 8, r'text in Korean script is new .* example ".*[가-힣]'),
        (faults.invisible_character, 0.1, 8, r"an invisible character is new .*<U\+"),
        (faults.loop, 0.1, 8, "a loop of repeated text is new"),
        (faults.dropped_bracket, 0.1, 8, "an unmatched bracket is new"),
    ],
    ids=lambda each: getattr(each, "__name__", str(each)[:3]),
)
def test_a_fault_is_named_once_and_its_end_is_seen(fault, share, runs, words):
    usual = prose(1)
    suite = watching(usual)
    suite.usual = altered(usual, fault(random.Random(0)), share)
    said = summary(told_within(suite, runs))
    assert re.search(words, said) and "the pass rate held at 100%" in said
    for _ in range(2):
        suite.next_run(DAY)
    suite.usual = usual
    for _ in range(3):
        suite.next_run(DAY)
    assert suite.actions == [("opened", "drift"), ("recovered", "drift")]


@pytest.mark.parametrize("cases", [1, 12])
@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ({"indent": 2}, {"indent": 4}, "indentation by 4 spaces is new"),
        ({}, {"separators": (",", ":")}, "JSON without spaces is new"),
    ],
)
def test_a_change_in_nothing_but_spacing_is_named(old, new, words, cases):
    def written(style):
        return lambda case: graded(case, json.dumps({"case": case, "tags": [rng.choice(VOCABULARY[:4])]}, **style))

    rng = random.Random(0)
    suite = watching(written(old))
    suite.special = {f"c{n}": written(new) for n in range(cases)}
    said = summary(told_within(suite, 1))
    assert words in said and "ignore" not in said


def test_an_opening_that_is_pushed_back_is_not_gone():
    rng = random.Random(0)
    usual = altered(prose(1), lambda text: rng.choice(["Sure. ", "Of course. "]) + text)
    suite = watching(usual)
    suite.usual = altered(usual, lambda text: f"Hello, dear customer! {text}")
    finding = told_within(suite, 1)
    assert [each.text for each in finding.details if isinstance(each, PhraseChange)] == ["Hello, dear customer!"]


@pytest.mark.parametrize(
    ("now", "words"), [("within 14 days", '14 days.*" is new'), ("within 30 วัน", "Thai script")], ids=["figure", "flaw"]
)
def test_a_change_inside_the_long_answers_of_one_case(now, words):
    def stating(fact):
        return altered(prose(fact), lambda text: text.replace(". ", f". Return it {fact}. ", 1))

    suite = watching(stating("within 30 days"), 5)
    suite.special = {"c2": stating(now)}
    finding = told_within(suite, 1)
    assert finding.subject == "c2" and re.search(words, summary(finding))


@pytest.mark.parametrize("first", [faults.no_bold(None), lambda text: f"Hello! {text.upper()}"], ids=["mark", "broad"])
@pytest.mark.parametrize(
    ("fault", "share", "words"),
    [(faults.foreign_word, 0.3, "script is new"), (faults.new_sentence, 1, 'look." is new')],
)
def test_an_open_drift_does_not_hide_another(first, fault, share, words):
    suite = watching(prose(3))
    suite.usual = altered(prose(2), first)
    told_within(suite, 1)
    suite.usual = altered(suite.usual, fault(random.Random(0)), share)
    assert words in summary(told_within(suite, 3))
    suite.next_run(DAY)
    assert suite.actions == [("opened", "drift"), ("worsened", "drift")]


def test_an_open_phrase_is_not_told_again_as_longer_answers_and_hides_no_real_growth():
    usual = prose(5)
    suite = watching(usual)
    suite.usual = altered(usual, faults.new_sentence(random.Random(0)))
    told_within(suite, 1)
    # In longer answers, the phrase is all that the first run finds.
    phrase = replace(suite.tracked[0].change, statistic=Target("phrase", hash_of("closer"), True).statistic, effect=1.0)
    suite.tracked = [replace(suite.tracked[0], change=phrase)]
    for _ in range(3):
        suite._detector.screen.group_sums[0, LENGTH] = 10  # as a chance run of long answers would leave it
        suite.next_run(DAY)
    assert suite.actions == [("opened", "drift")]
    suite.usual = altered(suite.usual, lambda text: f"{text} {usual('c').answer.text}")
    assert "longer" in summary(told_within(suite, 2))


def test_tools_that_are_called_the_other_way_round_are_found_at_once():
    result = content.tool_order(None, random.Random(0))
    assert (result["runs"], result["said"]) == (1, True)


def test_less_variety_is_a_change():
    def choosing(power):
        rng, weights = random.Random(power), [rank**-power for rank in range(1, len(VOCABULARY) + 1)]
        return lambda case: graded(case, " ".join(rng.choices(VOCABULARY, weights, k=12)))

    suite = watching(choosing(1))
    suite.usual = choosing(0.7 / 0.45)
    assert "vary less" in summary(told_within(suite, 3))


@pytest.mark.parametrize(
    ("form", "rule"),
    [
        ("{}\n-- Helper v{}", r"-- Helper v\d+(\.\d+)*"),
        ('{{"reply": "{}", "meta": {{"build": "{}"}}}}', "$.meta.build"),
    ],
    ids=["footer", "field"],
)
def test_a_finding_offers_the_rule_that_would_end_it(form, rule):
    def versioned(version):
        return altered(prose(version), lambda text: form.format(text, version))

    suite = watching(versioned("1.4"))
    suite.usual = versioned("1.5")
    finding = told_within(suite, 1)
    assert IgnoreOffer(rule) in finding.details and f"ignore: ['{rule}']" in summary(finding)

    suite = watching(versioned("1.4"), ignore=[rule])
    suite.usual = versioned("2.10")
    assert [suite.next_run(DAY)[0].status for _ in range(2)] == ["ok", "ok"]
    suite.usual = altered(suite.usual, faults.no_bold(None))
    finding = told_within(suite, 1)
    assert "bold text is gone" in summary(finding)
    assert not any(isinstance(each, IgnoreOffer) for each in finding.details)


def retrieving(text="Within a month.", passage="One month.", ids=("returns", "faq")):
    def answer(case):
        sources = None if ids is None else tuple(Source(f"{name}-{case}", passage) for name in ids)
        return graded(case, Answer(text, sources=sources))

    return answer


@pytest.mark.parametrize(
    ("after", "signal", "words"),
    [
        (retrieving(ids=("careers", "faq")), "sources", r"retrieval changed .*now retrieved: careers-c0.*: returns-c0"),
        (retrieving("No idea.", ids=()), "sources", "retrieval changed .*no longer retrieved"),
        (retrieving("Within a week.", "One week."), "sources", "retrieval changed .*new text in: faq-c0"),
        (retrieving("Within a week."), "wording", "same sources, different answer"),
    ],
    ids=["other sources", "none", "rewritten", "same"],
)
def test_a_finding_tells_retrieval_from_generation(after, signal, words):
    suite = watching(retrieving(), 4)
    suite.usual = after
    finding = told_within(suite, 1)
    assert finding.signal == signal and re.search(words, summary(finding))


@pytest.mark.parametrize("before", [None, ("faq", "returns")], ids=["not reported", "in another order"])
def test_sources_that_are_no_news(before):
    suite = watching(retrieving(ids=before), 4)
    suite.usual = retrieving()
    assert suite.next_run(DAY)[0].status == "ok"


@pytest.mark.parametrize("factor", [0.05, 20])
def test_a_drift_that_another_release_measured_neither_ends_nor_worsens(factor):
    usual = prose(1)
    suite = watching(usual)
    suite.usual = altered(usual, lambda text: text.replace("ba", "zo").replace("ke", "wi"))
    told_within(suite, 1)
    (tracked,) = suite.tracked
    old = replace(tracked.change, statistic="novelty", effect=factor, units=0)
    suite.tracked, suite._detector = [replace(tracked, change=old)], None
    for _ in range(3):
        suite.next_run(DAY)
    assert suite.actions == [("opened", "drift")] and not suite.tracked[0].change.in_old_units
    suite.usual = usual
    for _ in range(2):
        suite.next_run(DAY)
    assert suite.actions[1:] == [("recovered", "drift")]
