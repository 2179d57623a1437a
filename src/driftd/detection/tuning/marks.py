"""Marks and phrases that are pooled over all cases: their screen, their test and their sizes."""

from typing import NamedTuple

# The search. Derived: with fewer answers than this, no p-value could pay for the search.
FEWEST_MARKED, FEWEST_PHRASED = 4, 5
# Chosen: of the level, for those that came and those that went. They add up to 1, and favour what is rarest.
SEARCH_SHARES = {"flaw": (0.55, 0.02), "mark": (0.15, 0.08), "phrase": (0.15, 0.05)}
MOST_TESTED, LEAST_Z = 3, 2.5  # Chosen: of a family and direction, by their standard scores
SELDOM = 0.2  # Chosen: the share of a case's answers above which a mark is ordinary there
ABOUT_AS_CLEAR = 0.6  # Chosen: of a gram's standard score, from which another belongs to the same phrase


class Tier(NamedTuple):
    most_before: float  # the share of the baseline's answers that show it
    odds_ratio: float  # that wobble could bring about
    least_rise: float


# The more of it the baseline has, the more of it wobble can bring. Published (Chauvin et al., B3IT): unusual answers
# ranged from 1% to 17% of a day's, which is 20-fold in odds. The other figures are chosen.
UNHEARD_OF, RARE, COMMON = Tier(0.0, 2.5, 0.02), Tier(0.02, 6.0, 0.03), Tier(1.0, 20.0, 0.15)
VERY_RARE = Tier(0.005, 3.5, 0.025)
# A steady case's unusual answers rise and fall together, however rare. Answers that all differ hardly do.
TIERS = {
    "steady": (UNHEARD_OF, RARE._replace(odds_ratio=COMMON.odds_ratio), COMMON),
    "varied": (UNHEARD_OF, VERY_RARE, RARE, COMMON),
}
BEYOND_WOBBLE = 0.02  # Chosen: the level at which the tier's odds ratio is ruled out
LARGE_RISE, LARGE_ODDS_RATIO = 0.25, 20.0  # Chosen
FEWEST_CASES, FEWEST_ANSWERS = 2, 3  # Chosen: that show it, the answers being different ones

# What a finding tells. Chosen: the level for a mark or phrase, the rise that makes it lead, and the rise in new wording
# that is still told beside it.
TOLD_AT, PLAIN_RISE, BROAD_WORDING = 0.01, 0.35, 0.15

LOOKS = (3, 6, 12, 20, 31)  # Fitted: fresh samples per case. Rare events come slowly, so close looks waste the level
# A test goes on while a rare lead is in this share of its answers, less so many answers; or a common one has moved so
# far in the cases that it moved in. Fitted.
PROMISING_SHARE, PROMISING_SLACK, PROMISING_RISE = 0.028, 1.3, 0.3
ON_COURSE_FROM, ON_COURSE_Z = 3, 1.0  # Derived: from this look on, a rare lead must be half way to beyond wobble

# The screen's charts add up log-likelihood ratios. Chosen: the share that a rare one is tuned to, the least that it is
# taken to have had, and the odds ratios of wobble and of a change in a common one.
RARE_SHARE, LEAST_SHARE, COMMON_ODDS_RATIOS = 0.04, 0.001, (3.5, 200.0)
# Fitted: the sums that buy a test. Words recur by chance, so one gram needs more than several that come together.
RARE_LIMITS = {"flaw": 4.2, "mark": 8.5, "phrase": 26.0}
COMMON_LIMITS = {"flaw": 6.0, "mark": 6.0, "phrase": 9.0}
PHRASE_LIMIT, FEWEST_HABITS = 8.0, 3
OF_UNUSUAL = 0.08  # Fitted: the share of steady cases' unusual answers that one unseen gram may well be in
RARE_RATIO = 5.0  # Chosen: the least that a rare one's chart is tuned to, as a multiple of its share
ONE_MORE = 3.5  # Derived: about what one answer adds to the sum of a gram that the baseline lacks
PHRASE_GRAMS, LEAST_KEPT = 4, 0.5
DISMISSAL, MOST_DISMISSALS = 3.0, 3  # Chosen: what each test that found nothing adds to a gram's limit
BACKGROUND_AFTER = 7 * 86400.0  # Chosen: a gram that was dismissed, and then quiet so long, is no longer unheard of
MOST_CHARTS, MOST_DISMISSED, MOST_LEADS, MOST_CASES = 4096, 512, 8, 250  # Chosen: bounds on memory and time
