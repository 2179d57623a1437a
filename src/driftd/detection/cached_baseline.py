"""A baseline that was recorded through a silent cache holds one answer for each case, and looks like temperature 0.

When the cache expires, most answers change at once, and in no one direction. A new model at temperature 0 may do the
same. But its answers then stay, while a cache's change again.
"""

from collections.abc import Mapping, Sequence

from driftd.answers import Sample
from driftd.detection.features import Features
from driftd.detection.profile import Profile, counts_in, decode_profile, features_against
from driftd.detection.tuning import replays as tuning
from driftd.stats.exact import binomial_tail


def redrawn_cases(of_pass: Mapping[str, Sample], stored: Mapping[str, bytes], now: float, day: float) -> list[str]:
    """Those whose answers changed, if an expired cache would explain the whole pass. Else none."""
    profiles: dict[str, Profile] = {}
    for case in of_pass:
        profile = profiles[case] = decode_profile(stored[case])
        first, last = profile.times[0], profile.times[-1]
        if profile.commonest is None or last - first >= day or now - first < tuning.SHORTEST_LIFETIME:
            return []
    features = {case: features_against(profiles[case], sample) for case, sample in of_pass.items()}
    changed = [case for case, each in features.items() if each.identity != profiles[case].commonest]
    constant = sum(len(each.usual[0]) == 1 for each in profiles.values())
    if constant < tuning.HITS * len(profiles) or len(changed) < max(
        tuning.FEWEST_REDRAWN, tuning.REDRAWN * len(of_pass)
    ):
        return []
    moves = [int(profiles[case].has_failures) - (not of_pass[case].passed) for case in changed]
    fell, rose = moves.count(-1), moves.count(1)
    is_worse = fell == len(changed) or binomial_tail(fell, fell + rose, 0.5) <= tuning.BY_CHANCE
    return [] if is_worse or _changed_alike([(profiles[case], features[case]) for case in changed]) else changed


def _changed_alike(cases: Sequence[tuple[Profile, Features]]) -> bool:
    """Did one gram come in all of them, or go from all of them?"""
    came = (set(now.grams[counts_in(then, now.grams) == 0].tolist()) for then, now in cases)
    went = (set(memoryview(then.grams).cast("I")).difference(now.grams.tolist()) for then, now in cases)
    return bool(set.intersection(*came) or set.intersection(*went))
