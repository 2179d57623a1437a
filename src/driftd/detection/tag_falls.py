"""Has a tag fallen by itself, or with the rest of its suite?"""

import math
from collections.abc import Sequence
from statistics import fmean

from driftd.detection.contrast import Contrast
from driftd.detection.evidence import across_cases
from driftd.detection.noise import SAME_SITTING
from driftd.detection.samples import FreshSamples
from driftd.detection.tuning import noise as tuning
from driftd.stats.paired import Sides, common_log_odds


def rest_shares_fall(
    tag: Sequence[Contrast], rest: Sequence[str], signal: str, usual: float, samples: FreshSamples
) -> bool | None:
    """Buys samples of the other cases until they show it either way. None if they do not."""
    rest = rest[:: 1 + len(rest) // tuning.REST_SAMPLES]
    for total in tuning.REST_LOOKS if rest else ():
        samples.fill(dict.fromkeys(rest, math.ceil(total / len(rest))))
        apart, along = _beside_the_rest(tag, list(samples.everything(rest).values()), signal, usual)
        if along >= tuning.ALONG_Z or apart >= tuning.APART_Z:
            return along >= tuning.ALONG_Z
    return None


def has_drifted(rest: Sequence[str], samples: FreshSamples) -> bool:
    """By the samples that there are."""
    contrasts = list(samples.everything(rest).values())
    return any(across_cases(contrasts, signal).z >= tuning.APART_Z for signal in ("blend", "longer", "shorter"))


def _beside_the_rest(
    tag: Sequence[Contrast], rest: Sequence[Contrast], signal: str, usual: float
) -> tuple[float, float]:
    """In standard errors: how much further the tag fell than the rest, and how far the rest did.

    A reliable tag whose baseline has fewer failures than are `usual` was probably lucky.
    """
    of_tag, of_rest = (across_cases(each, signal, SAME_SITTING) for each in (tag, rest))
    sides = [(each.effect, each.error**2) for each in (of_tag, of_rest)]
    if signal == "pass_rate":  # where a shared shift is one in log-odds
        of_cases = list(map(_failures, tag))
        if fmean(fmean(old) for old, _ in of_cases) < usual:
            of_cases = [([usual] * len(old), new) for old, new in of_cases]
        sides = [common_log_odds(of_cases), common_log_odds(list(map(_failures, rest)))]
    (moved, variance), (rest_moved, rest_variance) = sides
    return (moved - rest_moved) / math.sqrt(variance + rest_variance + 1e-9), of_rest.z


def _failures(contrast: Contrast) -> Sides:
    return [not sample.passed for sample in contrast.old], [not sample.passed for sample in contrast.new]
