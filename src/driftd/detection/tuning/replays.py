"""Telling a silent cache's replays from fresh answers. All are chosen."""

CONTROLS, FEWEST_CONTROLS = 6, 2  # cases with nothing amiss, which are asked again
BY_CHANCE = 1e-3  # that so many of them repeat their answer, were all answers fresh
HITS = 0.9  # the share of calls that a cache is taken to answer
SAME = 0.75  # of a suspect's fresh answers, before a cache is thought of
# A repeat that comes so many times sooner than any answer of the baseline, and by so many seconds, has this chance.
SOONER, SOONER_BY, SO_SOON = 5.0, 0.1, 0.02
BEYOND_DOUBT = 1e-6  # what a group must show on one answer per case
FRESH_RUNS = 5  # in a row, that stand in for a single case's fresh samples
STREAK_BY_CHANCE = 1e-5  # of so many, in a case whose baseline has failures
FROZEN_DAYS = 2  # after which answers that never vary any more are a drift, whatever the cause
SHORTEST_LIFETIME = 300.0  # seconds for which a cache is taken to keep an answer
REDRAWN, FEWEST_REDRAWN = 0.4, 3  # the share and the number of cases whose answers change when a cache expires
