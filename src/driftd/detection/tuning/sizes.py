"""When a significant difference is wobble, small or large. Pairs are the least for small and for large."""

SMALL_Z, LARGE_Z = 2.7, 3.0  # Fitted: standard errors beyond usual wobble, and beyond a bad day's

# Chosen: the least mean effects in a group, however many cases share them.
LEAST_DROP = (0.02, 0.1)
LEAST_MEAN_SHIFT, LEAST_KERNEL_SHIFT = (0.1, 0.2), (0.03, 0.06)
# Published (Chauvin et al., B3IT): at temperature 0, up to about 15% of answers are replaced from one day to another.
LEAST_REPLACED = (0.12, 0.18)
LEAST_UNFAMILIAR = (0.16, 0.24)  # Fitted: the share of answers that no baseline answer of their case equals
FEW_CASES_MARGIN = 1.5  # Fitted: over the number of cases, this share more must be unfamiliar

# Fitted: in a single case, the least rise in the share of answers, and in its log-odds.
CASE_DROP = ((0.3, 3.0), (0.7, 4.5))
CASE_DRIFT = ((0.65, 4.0), (0.85, 5.5))
REWEIGHTED = 0.78  # Fitted: the least rise that counts when the answers themselves are familiar
CASE_FIRST_TOKEN = 3  # Chosen: times the jitter, that one case's first token must move
NEIGHBOUR_SHARPNESS = 8  # Fitted: the power to which overlaps are raised, so that near neighbours outweigh the rest
