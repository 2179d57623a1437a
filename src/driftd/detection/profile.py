"""A digest of one case's baseline, against which one answer is read in microseconds.

Readings only decide where to buy fresh samples. No verdict rests on them.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from zlib import crc32

import msgspec
import numpy as np
from msgspec.structs import replace

from driftd.answers import Sample
from driftd.config.ignore import Rules
from driftd.detection.features import (
    Features,
    billed_as,
    features_of,
    first_token_table,
    gram_table,
    grams_of_value,
    novelty_of,
    prompt_tokens_of,
    rarity,
    read_case,
    source_likeness,
    surprises,
    with_values,
)
from driftd.detection.openings import choose_openings
from driftd.detection.reading.marks import is_flaw
from driftd.detection.reading.volatile import Anchor, Stated, Value, anchors_of, is_current, origins
from driftd.detection.tuning import reading as tuning
from driftd.stats.exact import Array

PROFILE_VERSION = 13

# A reading is one row: these values, their means and variances in the baseline, then a sketch of the wording
# and the mean product of two unchanged answers' sketches, which comes from the error in the baseline's own mean.
FAILED, ODD, SCORE_LOSS, NOVELTY, LENGTH, UNUSUAL, TYPICAL = range(7)
SCALARS = 7
SKETCH_SIZE = 32
VALUES, MEANS, VARIANCES = (slice(start, start + SCALARS) for start in range(0, 3 * SCALARS, SCALARS))
SKETCH = slice(3 * SCALARS, 3 * SCALARS + SKETCH_SIZE)
SKETCH_BIAS, SKETCH_TRUST = SKETCH.stop, SKETCH.stop + 1

_PAUSE = 0.5  # seconds


class Profile(msgspec.Struct, frozen=True, array_like=True):
    size: int
    read: int  # the answers behind its wording, which lags while the baseline grows
    ignore: Rules
    times: list[float]  # of its first sample and of each after a pause
    models: list[str]
    grams: bytes
    counts: bytes  # of the answers that have each gram
    places: list[int]  # of the prefixes that are its openings
    openings: bytes  # of each answer
    volatile: list[int]  # the slots whose values are left out
    anchors: list[Anchor]
    facts: list[int]  # the grams of values that every answer states
    prompt_tokens: int  # the fewest that were billed
    commonest: int | None  # the identity of its usual answer, if it is steady
    is_long: bool  # its answers are long, and hardly two are alike
    sources: list[frozenset[str]]  # each set that was retrieved
    source_reach: float  # the least that an answer's sources are like the nearest other's
    usual: list[
        list[int]
    ]  # for the whole answer, each trait and the marks: its common values, or none if it varies freely
    ranges: list[tuple[float, float]]  # beyond which novelty, length and reasoning are odd
    first_token: dict[str, float]
    first_token_reach: float
    scales: list[tuple[float, float]]  # the centre and spread of novelty, length and mean surprise
    means: list[float]
    variances: list[float]
    sketch: bytes
    sketch_scale: float
    sketch_bias: float
    sketch_trust: float

    @property
    def has_failures(self) -> bool:
        return self.means[FAILED] * self.size > 0.5  # the mean holds a fifth of a failure as its prior


class _Head(msgspec.Struct, array_like=True):
    size: int
    read: int
    ignore: Rules
    times: list[float]

    def is_due(self, now: float) -> bool:
        """The last answers to join may be the first of a change, which the screen would take for usual. They wait."""
        settled = self.read < self.size and now >= self.times[-1] + tuning.SETTLED
        return settled or self.size >= tuning.OUTGROWN * self.read


decode_profile = msgspec.msgpack.Decoder(Profile).decode
_decode_head = msgspec.msgpack.Decoder(_Head).decode


def build_profile(samples: Sequence[Sample], ignore: Rules = ()) -> bytes:
    """`samples` are one case's, with no faults among them."""
    features, volatile = read_case(samples, (), ignore)
    size, (grams, table) = len(features), gram_table(features)
    places, openings = choose_openings([each.prefixes for each in features])
    novelty, mean_surprise = surprises(table, openings)
    length = np.array([each.length for each in features])
    reasoning = np.array([each.reasoning for each in features if each.reasoning is not None])
    scales = [(float(values.mean()), max(float(values.std()), 0.1)) for values in (novelty, length, mean_surprise)]
    usual, odd_share = _usual_categories(features)
    identities = Counter(each.identity for each in features)
    commonest, count = identities.most_common(1)[0]
    steady = count >= tuning.STEADY * size
    is_long = bool(table.sum() >= tuning.LONG_ANSWER * size and count < tuning.VARYING["outliers"] * size)

    losses = np.array([-sample.score for sample in samples if sample.score is not None] or [0.0])
    standard = np.array([_surprise(*each, scales, is_long) for each in zip(novelty, mean_surprise, strict=True)])
    typical = np.array([_typical(each, scales) * (not steady) for each in mean_surprise])
    # New answers lie a little further out than those that set the scale.
    further = tuning.TAIL_PRIOR if is_long else (0.5 / size, 0.03)
    moments = {
        FAILED: _of_share((sum(not sample.passed for sample in samples) + 0.2) / (size + 0.4)),
        ODD: _of_share(odd_share),
        SCORE_LOSS: (losses.mean(), losses.var() + 0.001),
        NOVELTY: (standard.mean() + further[0], standard.var() * (1 + 8 / size) + further[1]),
        LENGTH: (0.0, min(1.0, length.var() / 0.01 + 0.2)),
        UNUSUAL: _of_share((size - count + 0.2) / (size + 0.4)) if steady else (0.0, 1e-6),
        TYPICAL: (typical.mean(), typical.var() * (1 + 4 / size) + 0.03),
    }
    means, variances = np.array([moments[scalar] for scalar in range(SCALARS)]).T.tolist()

    sketch, sketch_scale, sketch_bias = _mean_sketch(features, openings)
    sources, source_reach = _sources(features)
    first_token, reach = _first_token([each for each in features if each.first_token])
    times = sorted(sample.at for sample in samples)
    profile = Profile(
        size=size,
        read=size,
        ignore=ignore,
        times=[at for at, last in zip(times, [-math.inf, *times], strict=False) if at - last > _PAUSE],
        models=sorted({sample.answer.model for sample in samples if sample.answer})[:16],
        grams=grams.tobytes(),
        counts=table.sum(axis=0).astype(np.uint16).tobytes(),
        places=places,
        openings=openings.tobytes(),
        volatile=sorted({value.slot for value in volatile}),
        anchors=anchors_of([Stated(sample.at, each.values) for sample, each in zip(samples, features, strict=True)]),
        facts=_facts(features),
        prompt_tokens=min(map(prompt_tokens_of, features)),
        commonest=commonest if steady else None,
        is_long=is_long,
        sources=sources,
        source_reach=source_reach,
        usual=usual,
        ranges=[_range(novelty), _range(length), _range(reasoning)],
        first_token=first_token,
        first_token_reach=reach,
        scales=scales,
        means=means,
        variances=variances,
        sketch=sketch.astype(np.float16).tobytes(),
        sketch_scale=sketch_scale,
        sketch_bias=sketch_bias,
        sketch_trust=1 / (1 + 4 * sum(n * (n - 1) for n in identities.values()) / size**2),
    )
    return msgspec.msgpack.encode(profile)


def grown_profile(stored: bytes, sample: Sample) -> bytes:
    """With one more answer in its size, its times and its rates. The rest waits until it is `outdated`."""
    profile = decode_profile(stored)
    repeats = profile.usual[0] or profile.commonest is not None
    identity = features_against(profile, sample).identity if repeats else 0
    means, variances, usual = list(profile.means), list(profile.variances), list(profile.usual)
    rates = {FAILED: not sample.passed} | (
        {} if profile.commonest is None else {UNUSUAL: identity != profile.commonest}
    )
    for scalar, value in rates.items():
        means[scalar], variances[scalar] = _of_share(means[scalar] + (value - means[scalar]) / (profile.size + 1.4))
    if usual[0]:
        usual[0] = sorted({*usual[0], identity})
    times = profile.times + [sample.at] * (sample.at - profile.times[-1] > _PAUSE)
    grown = replace(profile, size=profile.size + 1, times=times, usual=usual, means=means, variances=variances)
    return msgspec.msgpack.encode(grown)


def outdated(profiles: Mapping[str, bytes], ignore: Rules, now: float) -> list[str]:
    """The cases whose profiles a run builds again: all that other rules made, and a few of those that lag most."""
    heads = {case: _decode_head(stored) for case, stored in profiles.items()}
    lagging = sorted((head.read - head.size, case) for case, head in heads.items() if head.is_due(now))
    few = {case for _, case in lagging[: math.ceil(tuning.REBUILT_PER_RUN * len(heads))]}
    return [case for case, head in heads.items() if head.ignore != ignore or case in few]


def read(stored: bytes, sample: Sample) -> Array:
    """How one answered sample stands to the baseline of its case."""
    profile = decode_profile(stored)
    features = features_against(profile, sample)
    counts = counts_in(profile, features.grams)
    surprise = float(rarity(counts, profile.read).sum())
    openings = features.prefixes[profile.places]
    same_openings = (np.frombuffer(profile.openings, np.uint32).reshape(-1, len(openings)) == openings).sum(axis=0)
    novelty = float(novelty_of(surprise, len(counts), same_openings, profile.read))
    typical = _typical(surprise / len(counts), profile.scales) * (profile.commonest is None)
    standard = (
        _surprise(novelty, surprise / len(counts), profile.scales, profile.is_long),
        _standard(features.length, profile.scales[1], tuning.LENGTH_SPAN),
    )
    loss = profile.means[SCORE_LOSS] if sample.score is None else -sample.score
    reading = np.empty(SKETCH_TRUST + 1, np.float32)
    unusual = profile.commonest not in (None, features.identity)
    scalars = (not sample.passed, _is_odd(profile, features, novelty), loss, *standard, unusual, typical)
    reading[: SKETCH.start] = (*scalars, *profile.means, *profile.variances)
    reading[SKETCH] = (
        _sketch(features.grams, openings) - np.frombuffer(profile.sketch, np.float16)
    ) * profile.sketch_scale
    reading[SKETCH_BIAS:] = profile.sketch_bias, profile.sketch_trust
    return reading


def features_against(profile: Profile, sample: Sample) -> Features:
    """As it would have read when the baseline was recorded: what follows the clock is set back or left out."""
    assert sample.answer is not None
    features = features_of(sample.answer, profile.ignore)
    if not features.values:
        return features
    known = counts_in(profile, np.array([grams_of_value(value)[1] for value in features.values], np.uint32)).tolist()
    values: list[Value] = []
    for value, count in zip(features.values, known, strict=True):
        if count:
            values.append(value)
        elif value.slot not in profile.volatile and not is_current(value, sample.at):
            earlier = origins(value, sample.at, profile.anchors)
            values.append(value._replace(text=earlier[0].text) if earlier else value)
    settled = with_values(features, values)
    return settled if settled.values == features.values else billed_as(settled, profile.prompt_tokens)


def counts_in(profile: Profile, grams: Array) -> Array:
    """How many of the baseline's answers have each of these."""
    known = np.frombuffer(profile.grams, np.uint32)
    places = known[:-1].searchsorted(grams)
    return np.asarray(np.frombuffer(profile.counts, np.uint16)[places] * (known[places] == grams))


def _surprise(novelty: float, mean_surprise: float, scales: Sequence[tuple[float, float]], is_long: bool) -> float:
    if is_long:
        return _standard(mean_surprise, scales[2], tuning.OUTLIER_SPAN)
    return _standard(novelty, scales[0], tuning.NOVELTY_SPAN)


def _typical(mean_surprise: float, scales: Sequence[tuple[float, float]]) -> float:
    centre, spread = scales[2]
    return _standard(-mean_surprise, (-centre, spread), tuning.TYPICAL_SPAN)


def _of_share(share: float) -> tuple[float, float]:
    return share, share * (1 - share)


def _standard(value: float, scale: tuple[float, float], span: tuple[float, float]) -> float:
    return max(span[0], min(span[1], (value - scale[0]) / scale[1]))


def _is_odd(profile: Profile, features: Features, novelty: float) -> bool:
    """Is this unlike the baseline in a way in which the baseline hardly varies?"""
    for value, common in zip(_categories(features), profile.usual, strict=True):
        if common and value and value not in common:
            return True
    for number, (low, high) in zip((novelty, features.length, features.reasoning), profile.ranges, strict=True):
        if number is not None and not low <= number <= high:
            return True
    if profile.facts and not {grams_of_value(value)[0] for value in features.values}.issuperset(profile.facts):
        return True
    sources = features.sources
    unseen = sources is not None and profile.sources and sources not in profile.sources
    if unseen and source_likeness([sources or (), *profile.sources])[0, 1:].max() < profile.source_reach:
        return True
    if not (features.first_token and profile.first_token):
        return False
    moved = (abs(features.first_token.get(token, 0.0) - chance) for token, chance in profile.first_token.items())
    return sum(moved) / 2 > profile.first_token_reach


def _categories(features: Features) -> list[int]:
    marks = sorted(features.marks)
    structure = (f"flaws {[*filter(is_flaw, marks)]}", f"marks {marks}")
    return [features.identity, *(crc32(trait.encode(errors="replace")) for trait in (*features.traits, *structure))]


def _facts(features: Sequence[Features]) -> list[int]:
    """Answers that are worded freely still agree on their figures. A single digit is as often a list's number."""
    stated = ({grams_of_value(value)[0] for value in each.values if len(value.text) > 1} for each in features)
    return sorted(set.intersection(*stated))[: tuning.MOST_FACTS] if len(features) >= tuning.FACT_FROM else []


def _sources(features: Sequence[Features]) -> tuple[list[frozenset[str]], float]:
    sources = [each.sources for each in features if each.sources is not None]
    if len(sources) < len(features):
        return [], 0.0
    nearest = (source_likeness(sources) - np.eye(len(sources))).max(axis=1)
    return list(dict.fromkeys(sources)), float(np.quantile(nearest, tuning.RARE_SHARE)) if len(sources) > 1 else 1.0


def _usual_categories(features: Sequence[Features]) -> tuple[list[list[int]], float]:
    """Each one's common values, and the share of answers that are expected to have some other."""
    rows = list(map(_categories, features))
    usual = [_usual(column) for column in zip(*rows, strict=True)]
    odd = sum(any(common and value not in common for value, common in zip(row, usual, strict=True)) for row in rows)
    share = min(tuning.MOST_ODD, (odd + (0.2 if len(usual[0]) == 1 and not odd else 0.6)) / (len(rows) + 1))
    if usual[0]:
        usual[0] = sorted({row[0] for row in rows})  # an answer seen even once is no surprise, though such a trait is
    return usual, share


def _usual(values: Sequence[int]) -> list[int]:
    counts = Counter(values)
    common = [value for value, count in counts.items() if count > min(len(values) - 1, 1)]
    varies = sum(counts[value] for value in common) < len(values) - max(
        len(values) >= 4, tuning.RARE_SHARE * len(values)
    )
    return [] if varies or 0 in common else common


def _range(values: Array) -> tuple[float, float]:
    if not len(values):
        return -math.inf, math.inf
    margin = 0.8 * float(values.std()) + 0.05
    return float(values.min()) - margin, float(values.max()) + margin


def _first_token(features: Sequence[Features]) -> tuple[dict[str, float], float]:
    if not features:
        return {}, 1.0
    tokens, table = first_token_table(features)
    mean = table.mean(axis=0)
    reach = 1.5 * float(np.abs(table - mean).sum(axis=1).max()) / 2 + 0.03
    return dict(zip(tokens, mean.tolist(), strict=True)), reach


def _mean_sketch(features: Sequence[Features], openings: Array) -> tuple[Array, float, float]:
    """With the scale that gives products of departures from it a spread of 1, and the bias of those products."""
    size = len(features)
    sketches = np.array([_sketch(each.grams, own) for each, own in zip(features, openings, strict=True)])
    centred = sketches - sketches.mean(axis=0)
    products = (centred @ centred.T)[~np.eye(size, dtype=bool)]
    scale = (float(products @ products) / max(1, len(products)) + 0.005) ** -0.25
    return sketches.mean(axis=0), scale, float((centred**2).sum()) * scale**2 / size / max(1, size - 1)


def _sketch(grams: Array, openings: Array) -> Array:
    """A short vector whose products with others approximate how alike their wording is."""
    halves = np.bincount(grams % (2 * SKETCH_SIZE), minlength=2 * SKETCH_SIZE) / math.sqrt(len(grams))
    for opening in openings.tolist():
        halves[opening * 0x9E3779B1 >> 20 & 2 * SKETCH_SIZE - 1] += len(openings) ** -0.5
    return np.asarray(halves[:SKETCH_SIZE] - halves[SKETCH_SIZE:])
