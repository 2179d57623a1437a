"""The answers that wait for a person, and the grades that they get."""

from collections.abc import Mapping

from msgspec.structs import replace

from driftd.commands import command
from driftd.errors import UserError
from driftd.runs.runtime import Runtime
from driftd.stats.kappa import cohens_kappa
from driftd.store import monitors, reviews
from driftd.store.reviews import Agreement, Item, Verdicts
from driftd.text import excerpt
from driftd.tools.review.drawing import WEEK, draw

# Agreement covers this many of the newest graded answers, so that a judge that gets worse shows.
AGREEMENT_WINDOW = 200


def pending(runtime: Runtime, monitor: str | None = None) -> list[Item]:
    """The ungraded items of the past week, in a random order that stays the same."""
    if monitor is not None:
        runtime.config.monitor(monitor)
    draw(runtime, monitor)
    with runtime.database.read() as tx:
        return reviews.ungraded(tx, monitor, runtime.now() - WEEK)


def record(runtime: Runtime, review_id: int, passed: bool, reviewer: str) -> Verdicts:
    """`passed`: the answer meets the rubric. Only the same reviewer can change a grade."""
    return record_all(runtime, {review_id: passed}, reviewer)[0]


def record_all(runtime: Runtime, grades: Mapping[int, bool], reviewer: str) -> list[Verdicts]:
    """Store all of the grades, or none."""
    reviewer = excerpt(reviewer)
    graded = []
    with runtime.database.write() as tx:
        known = {each: found.monitor for each in grades if 0 < each < 2**63 and (found := reviews.find(tx, each))}
        for monitor in sorted(set(known.values())):
            monitors.lock(tx, monitor, runtime.now())  # or each of two reviewers would leave out the other's grade
        for review_id, passed in sorted(grades.items()):
            item = reviews.verdicts(tx, review_id) if review_id in known else None
            if item is None:
                raise UserError(f"there is no review item {review_id}; `{command('review', '--json')}` lists them")
            if item.reviewer not in (None, reviewer):
                raise UserError(f"review item {review_id} has already been graded by {item.reviewer}")
            reviews.grade(tx, review_id, passed, reviewer, runtime.now())
            graded.append(replace(item, passed=passed, reviewer=reviewer))
        for monitor in sorted({item.monitor for item in graded}):
            pairs = reviews.latest_pairs(tx, monitor, AGREEMENT_WINDOW)
            reviews.store_agreement(tx, monitor, Agreement(cohens_kappa(pairs), len(pairs)))
    return graded
