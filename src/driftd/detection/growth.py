"""A young baseline takes in quiet answers from later days, so that it holds more than one day's wobble."""

from driftd.detection.policy import Policy
from driftd.detection.profile import Profile
from driftd.detection.tuning import baselines


def is_frozen(profile: Profile, policy: Policy, now: float) -> bool:
    is_full = profile.size >= policy.baseline_samples + baselines.MOST_ADDED
    return is_full or now >= profile.times[0] + baselines.GROWING_DAYS * policy.day


def is_young(profile: Profile, policy: Policy, now: float) -> bool:
    """Until it has answers from two later days, or has had the time for them."""
    days = profile.times[:1]
    for at in profile.times:
        if at - days[-1] >= policy.small_after:
            days.append(at)
    return len(days) < baselines.YOUNG_DAYS and now < profile.times[0] + baselines.YOUNG_DAYS * policy.day


def is_rested(profile: Profile, policy: Policy, now: float) -> bool:
    """Is its last answer old enough for another to join?"""
    return now - profile.times[-1] >= policy.small_after / baselines.ADDED_PER_DAY
