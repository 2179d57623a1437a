"""What joins a baseline, what is kept out of it, and what is said of it."""

MOST_ADDED, ADDED_PER_DAY = 24, 7  # Chosen: quiet answers per case, about as many again as the default baseline has
# Fitted. A baseline's size limits how subtle a change can ever be proved, but one that begins meanwhile gets into it.
GROWING_DAYS = 10
YOUNG_DAYS = 3  # Chosen: of which a baseline must have answers, before a small change can be told from wobble

SPELL_BY_CHANCE = 0.02  # Chosen: that any case of a steady suite shows a spell of failures
SPELL_LEAST_LEVEL = 2e-5  # Derived: about the least that 20 samples can show, so large suites are checked too
RELIABLE_OUTSIDE_SPELL = 0.85  # Chosen
FEWEST_OUTSIDE_SPELL = 3  # Chosen

QUIET_EXTRA = 0.15  # Fitted: calls that confirmation adds while nothing changes, on noisy answers
POWER_Z = 0.84  # Derived: four times in five
FEW_CASES = 10  # Chosen: up to this many, the normal approximation is checked exactly
USUAL_SIGNALS = 5  # Derived: about how many share a group's level
RELIABLE = 0.8  # Chosen: the pass rate from which a break is promised to be confirmed
