"""How the false-alarm budget is spent.

The samples of a subject's k-th confirmation are drawn after the decision to make it, so they and the baseline are
exchangeable whatever the screen saw. The levels of a quarter's first, second, third... confirmation may therefore add
up to the quarter's budget, however many runs lie between them.
"""

from collections.abc import Iterable

from msgspec import Struct, field

from driftd.config.schedule import DAY
from driftd.detection.contract import RunContext
from driftd.detection.policy import Policy
from driftd.detection.tuning import budget

_QUARTER = 365 * DAY / 4


class AlphaBudget(Struct):
    """This quarter's confirmations, by subject."""

    began: float = field(default=0.0, name="month_began")  # the name under which it is stored
    scheduled: dict[int, int] = {}
    requested: dict[int, int] = {}

    def advance(self, now: float) -> None:
        """After the clock was set back, the quarter goes on from now."""
        self.began = min(self.began, now)
        if now - self.began >= _QUARTER:
            self.began, self.scheduled, self.requested = now, {}, {}

    def next_level(self, subject: int, policy: Policy, context: RunContext) -> float:
        """For the subject's next confirmation, if it had the whole budget to itself."""
        earlier_requests = context.requests_this_year if context.trigger == "request" else None
        return level(policy, self._counts(context).get(subject, 0) + 1, earlier_requests)

    def count(self, subjects: Iterable[int], context: RunContext) -> None:
        counts = self._counts(context)
        for subject in subjects:
            counts[subject] = counts.get(subject, 0) + 1

    def _counts(self, context: RunContext) -> dict[int, int]:
        return self.requested if context.trigger == "request" else self.scheduled


def level(policy: Policy, number: int, earlier_requests: int | None = None) -> float:
    """Most of the budget favours a quarter's first confirmations. The rest keeps the level from dwindling."""
    early = 1 / ((number + 3) * (number + 4))  # which add up to a quarter
    if earlier_requests is None:
        runs = max(sum(policy.runs_per_year.values()), 12)
        even = (number <= runs / 4) / runs
        share = (1 - budget.FOR_REQUESTS) * ((1 - budget.FOR_EVERY_RUN) * early + budget.FOR_EVERY_RUN * even)
    else:
        # These two count different things, so the larger may be used but not their sum.
        share = budget.FOR_REQUESTS * max(early, 3 / ((earlier_requests + 3) * (earlier_requests + 4))) / 2
    return min(policy.false_alarms_per_year * share, budget.HIGHEST_LEVEL)
