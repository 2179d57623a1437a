"""What the screen finds suspicious. All are fitted, for the least delay at under 20% extra calls in quiet runs."""

import math
from typing import NamedTuple


class Channel(NamedTuple):
    """Slacks are in standard deviations of one reading, for a case, and of one pass, for a group."""

    signal: str  # that it points to
    case_slack: float
    group_slack: float
    least_variance: float  # of a group's pass


# In the order of a reading's scalars, then wording and shortness.
CHANNELS = (
    Channel("pass_rate", 0.7, 0.95, 0.15),
    Channel("novelty", 1.0, 1.4, 0.5),  # odd answers
    Channel("score", 0.7, 0.6, 0.002),
    Channel("novelty", 1.0, 0.75, 0.5),
    Channel("longer", 1.2, 1.4, 1.0),
    Channel("novelty", math.inf, math.inf, 0.15),  # other than the usual answer of a steady case; never a suspicion
    Channel("typical", math.inf, 0.9, 0.5),
    Channel("wording", 1.5, 0.8, 0.02),
    Channel("shorter", 1.2, 1.4, 1.0),
)
TAG_SLACK = 0.58  # tags are screened for worse grades only
CASE_LIMIT, MOST_OF_A_READING = 4.5, 3.5
GLANCE_AT, CONFIRM_AT = 2.0, 4.0  # a group's sum at which one more pass is bought, and at which a confirmation is
RISING_AT, HIGHEST_SUM = 1.0, 10.0  # from which a change is dated, and at which a group's sum stops
LEADING = 0.7  # of the highest sum, from which a channel's signal is a lead
SHARED = 0.003  # the correlation allowed between cases, lest a large suite magnify a trifle
ONE_CASE = 1.6  # the most that it adds to a group's score: one case's trouble is its own affair
MANY_SUSPECTS = 0.25  # of a pass, from which a change may be large

# One failure, or one odd answer, is suspicious in a case where it is this rare; on request, a failure where this rare.
UNLIKELY, UNLIKELY_ON_REQUEST = (0.19, 0.21), 0.26
WILD, SCORE_Z = 3.7, 2.0  # one answer's novelty and its loss of score, in standard deviations
STARTLING_Z = 4.9  # a worse grade that is tested at once
REPEATING_Z = 1.3  # what the next answer must show, for a mild suspicion to go on
STANDING_OUT_Z, STANDING_OUT_SHIFT = 3.0, 1.22  # of a case within a group's samples: in all, and per answer
# A case's recent failures and odd answers: how they fade per run, and the counts that make it less suspicious.
FLUKE_FADE, SELDOM_FAILS, MOST_FLUKES, RESTLESS = 0.98, 1.2, (5.0, 1.5), (4.5, 3.5)

DIRECTION_FADE = 0.9  # of the remembered way in which a case's wording departs, per reading
WORDING_VARIANCE, WORDING_SPAN = 1.5, (-4.0, 5.0)
LONGEST_AVERAGE = 40  # readings in what is expected while a change is known
# The fall in a pass's mean cosine with a known change: the least, that for a single case, and in standard errors.
TURNED, TURNED_IN_ONE, TURNED_Z = 0.15, 0.4, 3.5
CLEAR_GAP_Z = 3.0  # of a channel that tells whether a known change is gone

FLOOR_LIMIT, FLOOR_SLACK, FLOOR_LEAST_VARIANCE = 2.0, 0.1, 0.1
WEAK = 0.2  # the failure rate from which a case is expected to weigh on a floor

FREQUENT_PATIENCE = 0.4, 2.0  # limits rise with the logarithm of the runs in a day: the slope, and the most
# A figure that rises likewise with extra calls that found nothing, beyond those that are affordable.
OVERSPENT = 7.0, 1.0
WASTE_PATIENCE, WASTE_SLACK, WASTE_BAR = 2.5, 0.6, 1.0  # what it adds to limits, to slacks, and to the z that buys more
AFFORDABLE, WASTE_RUNS = 0.13, 90  # such calls as a share of first passes, and the runs over which they are averaged
