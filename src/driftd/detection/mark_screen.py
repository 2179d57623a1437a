"""Running sums for each mark and phrase over all cases, which say when one may have come or gone.

One that is rare in the whole baseline is suspicious as soon as it shows in a few cases. A common one must move far.
"""

import functools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import msgspec
import numpy as np

from driftd.answers import Sample
from driftd.detection.features import Features, hash_of_mark
from driftd.detection.profile import UNUSUAL, counts_in, decode_profile, features_against
from driftd.detection.reading.marks import FORMATS, is_flaw
from driftd.detection.shares import Family, Shares, Target
from driftd.detection.tuning import marks as tuning
from driftd.detection.tuning.mixes import MARK_SLACK
from driftd.stats.exact import Array
from driftd.stats.thinning import thinned

_RARE, _CAME, _WENT = range(3)
_LOWEST_LIMIT, _HIGHEST = min(tuning.RARE_LIMITS.values()), 1000.0
_FORMATS = {hash_of_mark(mark): mark for mark in FORMATS}  # which no answer of a pass may have
_CHART = np.dtype([("gram", np.uint32), ("kind", np.uint8), ("sum", np.float16), ("case", np.uint16)])


class MarkState(msgspec.Struct):
    charts: bytes = b""  # those whose sums are above nothing; `case` is a hash of the last one that added to it
    dismissed: dict[int, tuple[int, float]] = {}  # by gram: how often a test found nothing, and when
    told: set[int] | None = None  # the grams that a known change of the whole set accounts for


class _Vocabulary(NamedTuple):
    """The grams of some cases' baselines. The last entry of each array stands for any other gram."""

    grams: Array
    shares: Array  # of all answers, leaving out the few cases in which it is ordinary
    least_share: float  # that a gram is taken to have, though the baseline lacks it
    costs: Array  # what a pass takes from the sum that it came, and from the sum that it went


class MarkScreen:
    def __init__(self, state: MarkState, now: float) -> None:
        self._state, self._now = state, now
        self._suspects: list[int] = []
        self._worded: list[int] = []  # those of them that are no flaws
        self._marks: dict[int, str] = {}

    def leads(self, samples: Sequence[Sample], profiles: Mapping[str, bytes], *, mixed: bool) -> list[Target]:
        """Adds a pass. While a change is known, a phrase in just a few answers may well be part of it."""
        if not samples:
            return []
        samples = thinned(samples, tuning.MOST_CASES)
        stored = tuple(profiles[sample.case_id] for sample in samples)
        decoded = list(map(decode_profile, stored))
        features = list(map(features_against, decoded, samples))
        marks = self._marks = _FORMATS | {hash_of_mark(mark): mark for each in features for mark in each.marks}
        cases = np.array([hash_of_mark(sample.case_id) & 0xFFFF for sample in samples], np.uint16)
        earlier, vocabulary = np.frombuffer(self._state.charts, _CHART), _vocabulary(stored)
        seldom = [
            each.grams[counts_in(profile, each.grams) <= tuning.SELDOM * profile.read]
            for profile, each in zip(decoded, features, strict=True)
        ]
        rare = _rare_charts(earlier[earlier["kind"] == _RARE], vocabulary, seldom, cases, list(marks))
        charts = np.concatenate((rare, *_common_charts(earlier, vocabulary, features, mixed=mixed)))
        if mixed:  # each backend has phrases of its own
            charts = charts[(charts["kind"] == _RARE) | np.isin(charts["gram"], list(marks))]
        if (told := self._state.told) is not None:
            flaws = [*(gram for gram, mark in marks.items() if is_flaw(mark)), *earlier["gram"]]
            grams, counts = np.unique(np.concatenate(seldom), return_counts=True)
            widespread = grams[counts >= max(tuning.FEWEST_HABITS, tuning.LARGE_RISE * len(samples))]
            followed = (charts["kind"] != _RARE) | np.isin(charts["gram"], [*flaws, *widespread])
            charts = charts[followed & ~np.isin(charts["gram"], list(told))]
        if len(charts) > tuning.MOST_CHARTS:
            charts = charts[np.sort(np.argsort(-charts["sum"])[: tuning.MOST_CHARTS])]
        self._state.charts = charts.tobytes()
        leads = self._over_their_limits(charts[charts["sum"] >= _LOWEST_LIMIT], marks)
        self._suspects = [each.gram for each in leads]
        self._worded = [each.gram for each in leads if each.family != "flaw"]
        return leads[: tuning.MOST_LEADS]

    def leaning(self) -> bool:
        """Would one more rare answer make a lead?"""
        charts = np.frombuffer(self._state.charts, _CHART)
        charts = charts[(charts["kind"] == _RARE) & (charts["sum"] + tuning.ONE_MORE >= _LOWEST_LIMIT)]
        charts["sum"] += tuning.ONE_MORE
        return bool(self._over_their_limits(charts, self._marks))

    def background(self) -> set[int]:
        """Grams that came and went long ago, though the baseline may lack them."""
        long_ago = self._now - tuning.BACKGROUND_AFTER
        return {gram for gram, (_, at) in self._state.dismissed.items() if at <= long_ago}

    def dismiss(self, *, fluke: bool) -> None:
        """A test found nothing, so the sums that led to it start again; after a `fluke`, with higher limits."""
        charts, dismissed = np.frombuffer(self._state.charts, _CHART), self._state.dismissed
        high = np.isin(charts["gram"], self._suspects)
        for gram in set(charts["gram"][high].tolist()) if fluke else ():
            count, at = dismissed.pop(gram, (0, self._now))
            at = at if at <= self._now - tuning.BACKGROUND_AFTER else self._now  # once background, always so
            dismissed[gram] = min(count + 1, tuning.MOST_DISMISSALS), at
        self._state.dismissed = dict(list(dismissed.items())[-tuning.MOST_DISMISSED :])
        if fluke and self._state.told is not None:
            self._state.told.update(self._worded)
        self._state.charts = charts[~high].tobytes()

    def explain(self, shares: Shares) -> None:
        """A change was confirmed on these answers, so what moved in them is part of it."""
        flaws = (gram for gram, mark in shares.marks.items() if is_flaw(mark) and shares.rose(gram))
        self._state.told = {*(self._state.told or ()), *flaws, *shares.moved(tuning.MOST_CHARTS).tolist()}
        self._state.charts = b""

    def _over_their_limits(self, charts: Array, marks: Mapping[int, str]) -> list[Target]:
        found: list[tuple[Target, float, tuple[int, float] | None]] = []
        for gram, kind, total, case in charts.tolist():
            height = total - tuning.DISMISSAL * self._state.dismissed.get(gram, (0, 0))[0]
            family: Family = "phrase" if gram not in marks else "flaw" if is_flaw(marks[gram]) else "mark"
            margin = height - (tuning.RARE_LIMITS if kind == _RARE else tuning.COMMON_LIMITS)[family]
            together = (case, total) if kind == _RARE and height >= tuning.PHRASE_LIMIT else None
            found.append((Target(family, gram, kind != _WENT), margin, together))
        groups = Counter(together for _, _, together in found if together)
        found.sort(key=lambda each: (each[0].family == "phrase", -each[1]))
        leads = (
            target
            for target, margin, together in found
            if margin >= 0 or (together and groups[together] >= tuning.PHRASE_GRAMS)
        )
        return list(dict.fromkeys(leads))


def _rare_charts(
    charts: Array, vocabulary: _Vocabulary, answers: Sequence[Array], cases: Array, marks: Sequence[int]
) -> Array:
    """After one more pass, in the order of their grams. `answers` hold the grams that their own cases seldom have."""
    grams, first, counts = np.unique(np.concatenate(answers), return_index=True, return_counts=True)
    known = _places(vocabulary.grams, grams)
    shares = vocabulary.shares[known]
    # Words are so many that only those which no baseline answer has are worth following.
    rare = (known == len(vocabulary.grams)) | ((shares <= tuning.RARE.most_before) & np.isin(grams, marks))
    grams, counts = grams[rare], counts[rare]
    cases = np.repeat(cases, list(map(len, answers)))[first[rare]]
    added = _charts(np.union1d(charts["gram"], grams), _RARE, 0.0)
    added[added["gram"].searchsorted(charts["gram"])] = charts
    places, sums = added["gram"].searchsorted(grams), added["sum"].astype(float)
    again = (added["case"][places] == cases) & (counts == 1)  # which is that case's own affair
    usual = np.maximum(vocabulary.shares[_places(vocabulary.grams, added["gram"])], vocabulary.least_share)
    changed = np.maximum(tuning.RARE_SHARE, tuning.RARE_RATIO * usual)
    sums[places] += (counts - again) * np.log(changed / usual)[places]
    sums -= (changed - usual) * len(answers)
    added["sum"], added["case"][places] = np.minimum(sums, _HIGHEST), cases
    return np.asarray(added[sums > tuning.LEAST_KEPT])


def _common_charts(
    charts: Array, vocabulary: _Vocabulary, features: Sequence[Features], *, mixed: bool
) -> Iterator[Array]:
    places = _places(vocabulary.grams, np.concatenate([each.grams for each in features]))
    gain = math.log(tuning.COMMON_ODDS_RATIOS[1] / tuning.COMMON_ODDS_RATIOS[0])
    gains = gain * np.bincount(places, minlength=len(vocabulary.shares))
    for kind, sums in ((_CAME, gains - vocabulary.costs[0]), (_WENT, -gains - vocabulary.costs[1])):
        earlier = charts[charts["kind"] == kind]
        sums -= mixed * MARK_SLACK * len(features)
        sums[_places(vocabulary.grams, earlier["gram"])] += earlier["sum"]
        kept = np.flatnonzero(sums[:-1] > tuning.LEAST_KEPT)
        yield _charts(vocabulary.grams[kept], kind, sums[kept])


def _charts(grams: Array, kind: int, sums: Array | float) -> Array:
    charts = np.zeros(len(grams), _CHART)
    charts["gram"], charts["kind"], charts["sum"] = grams, kind, np.minimum(sums, _HIGHEST)
    return charts


def _places(known: Array, grams: Array) -> Array:
    """Where each is among the sorted `known`, or one past their end."""
    if not len(known):
        return np.zeros(len(grams), int)
    places = known[:-1].searchsorted(grams)
    return np.asarray(np.where(known[places] == grams, places, len(known)))


@functools.lru_cache(maxsize=2)
def _vocabulary(stored: tuple[bytes, ...]) -> _Vocabulary:
    profiles = list(map(decode_profile, stored))
    counts = np.concatenate([np.frombuffer(each.counts, np.uint16) for each in profiles])
    read = np.array([each.read for each in profiles])
    sizes = np.repeat(read, [len(each.counts) // 2 for each in profiles])
    grams, columns = np.unique(
        np.concatenate([np.frombuffer(p.grams, np.uint32) for p in profiles]), return_inverse=True
    )

    def totals(values: Array) -> Array:
        return np.bincount(columns, values, len(grams) + 1)

    ordinary = counts > tuning.SELDOM * sizes
    habits = totals(ordinary)
    shares = np.where(2 * habits < len(read), totals(counts * ~ordinary) / read.sum(), 1.0)
    least_share = max(tuning.LEAST_SHARE, tuning.OF_UNUSUAL * fmean(each.means[UNUSUAL] for each in profiles))
    costs = []
    for ratios in (tuning.COMMON_ODDS_RATIOS, [1 / each for each in tuning.COMMON_ODDS_RATIOS]):
        absent = _cost(np.zeros_like(read), read, *ratios).sum()
        costs.append(absent + totals(_cost(counts, sizes, *ratios) - _cost(np.zeros_like(sizes), sizes, *ratios)))
    costs[1][habits < tuning.FEWEST_HABITS] = np.inf  # the changes of a case or two are for their own screens
    return _Vocabulary(grams, shares, least_share, np.array(costs))


def _cost(counts: Array, sizes: Array, wobble: float, change: float) -> Array:
    """The part of a log-likelihood ratio between two odds ratios that does not depend on the answer."""
    odds = (counts + 0.3) / (sizes - counts + 0.3)
    return np.asarray(np.log((1 + change * odds) / (1 + wobble * odds)))
