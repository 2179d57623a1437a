"""How an answer is read, and set against its case's baseline."""

# Fitted: between the total surprise of an answer, which shows rambling, and its mean, which shows a higher temperature.
NOVELTY_DAMPING = 0.6
# Fitted: an answer opens with so many choices, among so many tokens. A choice leaves under this share of the pairs of
# answers alike that were so before it. The surprise at those choices has this weight in novelty.
OPENINGS, OPENING_TOKENS, STILL_ALIKE, OPENING_WEIGHT = 3, 24, 0.9, 0.8
PSEUDOCOUNT = 0.2  # Fitted: how often a gram that no other answer has is taken to have been seen
MOST_GRAMS = 4096  # Chosen: of one answer, about 3,000 words' worth, which bounds a profile's size
TOKENS_OF_A_DATE = 8  # Chosen: by how many tokens the spellings of two dates or ids may differ

# Chosen: the share of profiles that one run builds again while a baseline grows. Each costs as much as a few calls.
REBUILT_PER_RUN = 0.04
OUTGROWN, SETTLED = 1.5, 7 * 86400.0  # Chosen: that is once a baseline has grown so much, or not for so long
STEADY = 0.7  # Chosen: the least share of a steady case's answers that are its commonest one
FACT_FROM, MOST_FACTS = 10, 8  # Chosen: answers that must all state a value, for one without it to be odd; and values
RARE_SHARE, MOST_ODD = 0.05, 0.2  # Fitted: of a case's answers that may be unusual if it hardly varies, and be odd
# Fitted, in standard deviations. One wild answer must not speak for a whole suite, and a share of calls that goes to
# another model shows in the high tail of novelty alone.
NOVELTY_SPAN, LENGTH_SPAN = (-0.3, 4.5), (-3.0, 3.0)
# Fitted, likewise, of an answer's mean surprise: how typical it counts as, and how far out.
TYPICAL_SPAN, OUTLIER_SPAN = (-1.0, 2.0), (2.0, 6.0)
LACKING = 0.5  # Fitted: in how far out it is, the weight of what it lacks, beside what it has
SET_ASIDE = 3.5  # Chosen: an answer this far out plays no part in the scale
# Fitted: from so many grams an answer, another model's answers stand well clear of the rest, so the screen reads only
# that far tail. A baseline is too small to show the tail's mean and variance, so these are added to its own.
LONG_ANSWER, TAIL_PRIOR = 120, (0.03, 0.06)
# Chosen: these are measured in a case while its commonest answer is under this share. In a steady one they are wobble.
VARYING = {"typical": 0.8, "outliers": 0.25}
