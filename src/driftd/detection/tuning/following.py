"""Telling a change once, and following it until it has recovered."""

NAMING_RATE = 0.01  # Chosen: of false names among the cases that a confirmed group names
LEAST_NAMED = {"pass_rate": 0.2, "score": 0.05}  # Chosen: the fall of a case that is named
REMARKABLE_Z = 2.5  # Chosen: what the rest of a group must show, for it to be more than its single cases
TAG_BEYOND_OVERALL = 1.5  # Chosen: times the overall effect, from which a tag is a finding of its own

CLEARLY_WORSE = 0.1  # Chosen: than a known fall
FAR_MORE_DRIFT = 2.5  # Fitted: times a known drift, so that a lasting change does not notify again
UNLIKE = 0.25  # Fitted: more of the wording is new than between the answers that are known
RESTATE_Z, EASED = 2.5, 0.75  # Chosen: a finding is restated when so many standard errors under this share of itself
STILL_BROKEN = (0.1, 0.5)  # Chosen: a named case's fall while its group's finding stands, and once that is gone

PLAIN_LEVEL, STANDING_LEVEL = 1e-4, 0.01  # Chosen: for a change beyond doubt, and for one that is known already
PRESENT_Z = 2.0  # Chosen: below this, a known change is faint
BARELY_PROVED, OVERSTATED = 1e-9, 0.8  # Fitted: above this p-value, the likely share of a confirmed effect
FEWEST_IF_BARELY_PROVED = 80  # Derived: samples that seldom all miss a change in 5% of calls
GONE_ODDS = 3.0  # Chosen: the log-odds at which a group's waiting change is dismissed
NO_BLIP_Z = 2.0  # Chosen: what a group's change must show again after its wait, beside half of its effect
NO_BLIP_Z_OF_DRIFT = 1.5  # Chosen: less for a large drift, which wakes nobody
EXACT_SHARE_OF_Z = 0.5  # Chosen: of a waiting drift's z, that its exact p-value must bear out
FEWEST = 11  # Chosen: samples in all, behind a recovery or a small change in one case
CASE_FOUND_AGAIN = 0.75  # Fitted: of its confirmed effect, that a small change in one case must show next day
NEAR, NEAR_Z = 0.35, 1.5  # Fitted: recovered is under this share of the confirmed effect, by so many standard errors
TRIFLE = 0.15  # Fitted: of the confirmed effect; less is recovered, though significant
# Fitted: a lucky baseline keeps a little distance for ever, and the clearest of many differences is never nothing.
# So at the largest sample, a change of CLEAR_Z standard errors has recovered under these shares of itself.
CLEAR_Z, NEAR_AT_LAST, CASE_NEAR_AT_LAST = 5.5, 0.45, 0.7
EASING_LIMIT = 3.0  # Chosen: log-odds, from first passes, that a change is gone
DOUBT = 15.0  # Chosen: log-odds added on request, since someone who asks has often just mended something

JUDGE_LEVEL = 0.04  # Chosen: low enough only because a regression is already confirmed, and the question is whose
BEYOND_JUDGE_LEVEL = 0.005  # Chosen
JUDGE_EXPLAINS = 0.25  # Chosen: the least share of a regression for which the judge is blamed
MOST_REGRADED, REGRADED_PER_CASE = 400, (3, 20)  # Chosen: in all; the fewest and the most of one case

OFTEN = 3  # Chosen: episodes, from which a change is said to come and go
FREQUENT = 3 * 3600.0  # Chosen: on such a schedule, waiting for one more run delays a resolution by little
LONGEST_TO_CLOSE = 6 * 3600.0  # Chosen: for a change that has not come often
SOONEST_RETRY = 30.0  # Chosen
NEXT_RUN = 1.5  # Chosen: periods that are sure to hold the next scheduled run
DAILY_AT_LEAST = 0.9  # Chosen: runs a day, from which a small change is left to the schedule
