"""How the false-alarm budget is split. Any split keeps the guarantee, so long as its shares add up to 1."""

# Chosen: among the kinds of subject that exist.
RUN_SHARES = {"overall": 0.6, "case": 0.25, "tag": 0.1, "floor": 0.05}
GATE_SHARES = {"overall": 0.25, "case": 0.5, "tag": 0.25}
COMPARE_SHARES = {"overall": 2 / 3, "tag": 1 / 3}

FOR_MARKS = 0.15  # Chosen: of the whole set's share, for the marks and phrases that are pooled over its cases
FOR_REQUESTS = 0.2  # Chosen: runs that a person asks for, however many
FOR_EVERY_RUN = 0.1  # Chosen: spread evenly, so that the level does not dwindle in a busy quarter
HIGHEST_LEVEL = 0.05  # Chosen: of any one confirmation, however large the budget

# Fitted: a signal's weight in its group's level. Those not listed have 1.
SIGNAL_WEIGHTS = {"novelty": 6, "outliers": 2, "typical": 3, "blend": 9, "wording": 5, "pass_rate": 4, "score": 3}
WEIGHTS_IF_LONG = SIGNAL_WEIGHTS | {"outliers": 14, "blend": 5}  # among long answers, those of another model stand out
GATE_SIGNAL_SHARES = {"pass_rate": 0.8, "score": 0.2}  # Chosen
