"""The actions that the API and the pages both offer."""

from collections.abc import Callable
from typing import Literal

from driftd.monitoring import incident_log
from driftd.monitoring.actions import accept_now, baseline_now, run_now
from driftd.monitoring.confirmation import CaseSet
from driftd.monitoring.pinning import Decision, require_consent
from driftd.results import RunResult
from driftd.store.incidents import Incident
from driftd.web.jobs import Job, log
from driftd.web.problems import Problem
from driftd.web.site import Site

LONGEST_REASON = 2000


def start_run(site: Site, name: str, case_set: CaseSet, actor: str) -> Job:
    def work(run_id: str) -> RunResult:
        return run_now(site.runtime, name, case_set, run_id=run_id)

    return site.jobs.submit("run", name, actor, f"The {case_set} set.", work)


def start_decision(
    site: Site,
    action: Literal["baseline", "accept"],
    name: str,
    decision: Decision,
    check_first: Callable[[], None] = lambda: None,
) -> Job:
    """What is sure to be refused is refused at once. `check_first` runs again when the job's turn comes."""
    _limit_length(decision.reason)
    if action == "accept" and not decision.reason.strip():
        raise Problem(422, "bad_body", "accepting needs a reason; it is kept in the monitor's history")
    check_first()
    with site.runtime.database.read() as tx:
        require_consent(tx, name, decision)

    def work(run_id: str) -> RunResult:
        check_first()
        act = accept_now if action == "accept" else baseline_now
        return act(site.runtime, name, decision, run_id=run_id)

    return site.jobs.submit(action, name, decision.author, decision.reason, work)


def acknowledge(site: Site, name: str, actor: str, note: str) -> list[Incident]:
    _limit_length(note)
    seen = incident_log.acknowledge(site.runtime, name, actor, note)
    log.info("acknowledged", monitor=name, incidents=[incident.id for incident in seen], actor=actor)
    return seen


def _limit_length(text: str) -> None:
    if len(text) > LONGEST_REASON:
        raise Problem(422, "bad_body", f"a reason or a note may have at most {LONGEST_REASON:,} characters")
