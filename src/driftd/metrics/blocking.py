"""Why a run got no answers. Each cause has its own remedy, and so its own alert."""

from collections import Counter

from driftd.answers import FaultKind
from driftd.store.monitors import LastCalls

# These do not pass by themselves, so one is news even in a run that reached its verdict.
_LASTING = {
    FaultKind.AUTH: "credentials",
    FaultKind.QUOTA: "quota",
    FaultKind.MODEL_NOT_FOUND: "model_not_found",
    FaultKind.BUDGET: "budget",
}
_CAUSES = dict.fromkeys(FaultKind, "provider") | {FaultKind.JUDGE: "grading", FaultKind.CHECK: "grading"} | _LASTING
CAUSES = tuple(dict.fromkeys(_CAUSES.values()))


def blocking_causes(calls: LastCalls | None) -> set[str]:
    if calls is None:
        return set()
    errors: Counter[str] = Counter()
    for fault in calls.faults:
        errors[_CAUSES[fault.kind]] += fault.count
    causes = errors.keys() & _LASTING.values()
    if calls.inconclusive:
        causes.update(cause for cause, _ in errors.most_common(1))
    return causes
