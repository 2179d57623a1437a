"""How many fresh samples a suspicion buys, and when a test is given up."""

# Chosen: fresh samples per case at which a test is made.
GROUP_LOOKS = (3, 4, 6, 8, 11, 15, 21, 31)
CASE_LOOKS = (3, 7, 11, 15, 23, 31, 63, 127, 255)
LARGEST_PANEL = 250  # Chosen: cases that speak for a larger group
CONFIRMATIONS_PER_DAY = 3  # Chosen: complete ones, in the default cap
# Derived: relabellings. With few cases they limit how small a p-value can be.
DRAWS, DRAWS_IF_FEW_CASES, FEW_CASES = 128, 2048, 6

GLANCES = 2  # Fitted: single passes that a mild suspicion of a group may buy
# Fitted: a group's test goes on while its z is within the allowance of a course that ends at the goal.
GOAL_Z, ALLOWANCE = 4.4, 0.6
DRIFT_MARGIN = 0.4  # Fitted: the rise in the bar for drift, which can wait for the free passes of later runs
UNPROMPTED_Z, UNPROMPTED_MARGIN = 2.5, 0.3  # Fitted: the least z, and the rise in the bar, for a signal with no lead
STARK_FALL = 0.5  # Chosen: beside a large drift, a lesser fall of a tag is left to the next run
SKEW_ALLOWANCE = 0.3  # Fitted: how far a test's z may be believed above that of its p-value
AFTER_DRIFT_MARGIN = 1.3  # Fitted: the rise in the bar for a fall, once a large drift is sure to alert
NEW_KIND_MARGIN = 1.5  # Fitted: how much lower the bar is for failures that look to be of a new kind
PAUSE_MARGIN, LONGEST_PAUSE = 1.6, 24  # Fitted: a test that is so little under the bar goes on within so many runs
AFRESH_AT = 7.0  # Chosen: a sum of the screen so high that earlier samples would only dilute what it shows
SURELY_WOBBLE_Z = 5.0  # Chosen: a difference that is this clear and still too small will stay so

# Fitted: the z that keeps a test of one case going, by the most samples at which it applies; and the least effects.
CASE_PROMISE = {3: 2.0, 7: 2.5, 255: 3.0}
CASE_LEAST_DROP, CASE_LEAST_SCORE_SHARE, CASE_LEAST_DRIFT = (0.34, 0.25), 0.8, 0.62  # a fall: early, and later
NOTABLE_RUN = 15  # Chosen: samples that look changed, after which a case's groups are tested too
# Fitted: samples that must all show a large change in a restless case; and in one that wobbles among its old answers.
CONVINCING_RUN, CONVINCING_RUN_IF_FAMILIAR = 31, 63
FLOOR_PROMISE, FLOOR_EARLY_PROMISE, FLOOR_EARLY = 1.5, 0.3, 11  # Fitted: z, z before so many samples, and those

LOOKS_BROKEN = 0.7  # Derived: the fall that is large in one case
TINY_SUITE = 5  # Chosen: cases, for which a test of the whole costs next to nothing
MOST_TESTED_ALONE = 10  # Chosen: cases; more than that in a newly confirmed group are named by the group's finding
MOST_FOR_NAMING = 1000  # Chosen: samples in a batch
NAMED_AT, DOUBTFUL_Z = 0.002, 0.45  # Fitted: a case is sampled for naming above this p, and this z per root sample
