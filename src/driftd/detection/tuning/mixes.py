"""Telling a varying mix of two backends from a change."""

LARGEST_SHARE = 0.8  # Chosen: of the calls, that either backend of a mix is taken to get
MOST_IN_ONE_CASE = 0.85  # Derived: the share of one case's answers, a little more, that such a mix can make fail
REPLACED_LEVEL = 0.015  # Chosen: at which a drift is no mix, since too many cases kept none of their old answers
FEW_OLD_LIKE_NEW = 0.1  # Chosen: the share of such a case's old answers that may be more like the new ones
ODDS = 7.0  # Fitted: what any other drift adds to the log-odds of a mix when it ends. Calm months take it away again

# Fitted, on mixes of three pairs of models: the standard errors off the line of mixes that buy a test, and that rule a
# mix out. A test goes on from less than that: by so much, over the root of its answers for each case.
SUSPICIOUS_Z, NO_MIX_Z, REACH = 3.4, 4.6, 2.6
WINDOW = 4  # Chosen: earlier runs whose answers are screened along with this one's
MOST_CASES, DRIFT_RUNS, MOST_ANSWERS = 60, 12, 40  # Chosen: bounds on time; the last is for one case during a drift

TAG_VARIANCE = 1.6  # Fitted: what the screen multiplies the variance of a tag's pass by
MARK_SLACK = 0.6  # Fitted: what the screen takes from a common mark's sum, for each answer
