"""Writes the dashboards: `python -m grafana.build`, from the root of the checkout."""

import json
from pathlib import Path
from typing import Any

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as models

from grafana.panels import (
    DEPLOYMENT,
    SOURCE,
    bars,
    heat_map,
    in_range,
    label,
    level,
    lines,
    monitor_table,
    number,
    per_step,
    series,
    timeline,
    word,
)

FOLDER = Path(__file__).with_name("dashboards")

OVERDUE = f"min by (monitor) ({level('verdict_deadline_timestamp_seconds', 'monitor, set')}) < time()"
UNWATCHED = f"{level('blocked')} == 1 or {level('baseline_present')} == 0 or {OVERDUE}"
STATES = {
    0: ("ok", "green"),
    1: ("suspected", "yellow"),
    2: ("unwatched", "purple"),
    3: ("judge drift", "blue"),
    4: ("drift", "orange"),
    5: ("regression", "red"),
}
STATE = (
    f"5 * {level('regression_active')} > 0 or 4 * {level('drift_active')} > 0"
    f" or 3 * {level('judge_drift_active')} > 0 or 2 * group by (monitor) ({UNWATCHED}) or {level('suspected')}"
)
STATE_ABOUT = "Unwatched: the monitor has no baseline, gets no answers, or is overdue."
SINCE_VERDICT = f"time() - {level('last_verdict_timestamp_seconds')}"
PASS_RATIO, BASELINE_RATIO = level("pass_ratio", "monitor, set"), level("baseline_pass_ratio", "monitor, set")
DRIFT_ABOUT = "Distance from the baseline in one run, near 0 when nothing changed. Only confirmed drift alerts."
FLUKES_ABOUT = "Suspicions that fresh samples did not bear out. Nobody was paged."
COST_ABOUT = "In the currency of the configured prices. Empty without prices."
ERRORS_ABOUT = "Samples that were neither a pass nor a failure."


def _latest(ratio: str) -> str:
    """Of the set that reached a verdict last."""
    newest = f"topk by (monitor) (1, {level('last_verdict_timestamp_seconds', 'monitor, set')})"
    return f"max by (monitor) ({ratio} and {newest})"


def _against_baseline(metric: str, name: str = "") -> dict[str, str]:
    by, legend = (f"set, {name}", f"{{{{{name}}}}} ({{{{set}}}})") if name else ("set", "{{set}}")
    return {legend: level(metric, by), f"{legend} baseline": level(f"baseline_{metric}", by)}


def fleet() -> dict[str, list[Any]]:
    columns = {
        "State": (STATE, "none"),
        "Pass ratio": (_latest(PASS_RATIO), "percentunit"),
        "Baseline": (_latest(BASELINE_RATIO), "percentunit"),
        "Drift score": (_latest(level("drift_score", "monitor, set")), "short"),
        "Since last verdict": (SINCE_VERDICT, "s"),
        "Flukes dismissed": (in_range("flukes_dismissed_total"), "short"),
        "Cost": (in_range("cost_total"), "short"),
    }
    up = f"max(driftd_database_up{{{DEPLOYMENT}}}) or vector(-1)"
    health = {-1: ("down", "red"), 0: ("no database", "red"), 1: ("up", "green")}
    overdue = f"count(({UNWATCHED})) or 0 * count({level('baseline_present')})"
    change = f"{_latest(PASS_RATIO)} - {_latest(BASELINE_RATIO)}"
    return {
        "Now": [
            word("driftd", "Whether a replica answers and can read the database.", up, health),
            number("Monitors", "In the config.", f"count({level('baseline_present')})"),
            number("Regressions", "Confirmed and open.", f"sum({level('regression_active')})", alarm="red"),
            number("Drifting", "Confirmed and open.", f"sum({level('drift_active')})", alarm="orange"),
            number("Unwatched", STATE_ABOUT, overdue, alarm="purple"),
            number("Unaccepted edits", "Files differ from the pin.", f"sum({level('unaccepted_edit')})", alarm="blue"),
            monitor_table(f"{STATE_ABOUT} Flukes and cost cover the time range.", columns, STATES),
        ],
        "Trends": [
            timeline("State", STATE_ABOUT, {"{{monitor}}": STATE}, STATES, 24),
            lines("Pass ratio minus baseline", "Of each last verdict.", {"{{monitor}}": change}, "percentunit"),
            lines("Drift score", DRIFT_ABOUT, {"{{monitor}}": columns["Drift score"][0]}),
        ],
        "Calls": [
            bars("Calls", "Of all monitors.", {"{{role}}": f"sum by (role) ({_steps('calls_total', 'role')})"}),
            bars("Errors", ERRORS_ABOUT, {"{{kind}}": f"sum by (kind) ({_steps('errors_total', 'kind')}) > 0"}),
            bars("Cost", COST_ABOUT, {"{{monitor}}": per_step("cost_total")}),
        ],
    }


def _steps(metric: str, name: str) -> str:
    return per_step(metric, f"monitor, {name}")


def monitor() -> dict[str, list[Any]]:
    latency = {"median": level("last_run_latency_median_seconds"), "p95": level("last_run_latency_p95_seconds")}
    tokens = {"{{kind}}": per_step("tokens_total", "kind", 'kind=~"prompt|completion"')}
    agreement = {"kappa": level("judge_agreement_kappa")}
    next_due = f"1000 * min({level('next_due_timestamp_seconds', 'set')})"
    served = {"{{model}}": level("served_model_info", "model")}
    tags = {"{{tag}} ({{set}})": level("tag_pass_ratio", "set, tag")}
    named = _against_baseline("named_metric_pass_ratio", "metric")
    return {
        "Now": [
            word("State", STATE_ABOUT, STATE, STATES),
            label("Pin", "What scheduled runs send.", level("pin_info", "pin, version"), "#{{pin}} {{version}}"),
            label("Served model", "As the provider names it.", served["{{model}}"], "{{model}}"),
            number("Since last verdict", "An inconclusive run is no verdict.", SINCE_VERDICT, "s"),
            number("Next run", "By the schedule.", next_due, "dateTimeFromNow"),
            number("Cost of last run", COST_ABOUT, level("last_run_cost")),
        ],
        "Quality": [
            lines("Pass ratio", "One sample a case, so it is noisy.", _against_baseline("pass_ratio"), "percentunit"),
            lines("Drift score", DRIFT_ABOUT, {"{{set}}": level("drift_score", "set")}),
            heat_map("Pass ratio by tag", "Empty if no case has a tag.", tags),
            timeline("Served models", "As the provider names them.", served, {1: ("served", "blue")}),
            lines("Mean score", "Of judged and other scoring checks.", _against_baseline("mean_score"), width=8),
            lines("Named metrics", "Checks that carry a metric name.", named, "percentunit", 8),
            lines("Judge agreement", "With the grades given in driftd review.", agreement, width=8),
        ],
        "Runs": [
            bars("Verdicts", "Of finished runs.", {"{{status}}": f"{per_step('runs_total', 'status')} > 0"}),
            bars("Flukes dismissed", FLUKES_ABOUT, {"dismissed": per_step("flukes_dismissed_total")}),
            bars("Errors", ERRORS_ABOUT, {"{{kind}}": f"{per_step('errors_total', 'kind')} > 0"}),
            lines("Latency", "Time to a whole answer, in each run.", latency, "s", 8),
            bars("Tokens", "Confirmation and judging included.", tokens),
            bars("Cost", COST_ABOUT, {"cost": per_step("cost_total")}),
        ],
    }


def _variable(name: str, among: str, *, many: bool) -> dashboard.QueryVariable:
    variable = dashboard.QueryVariable(name).id(name).datasource(SOURCE).query(f"label_values({among}, {name})")
    variable.refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED).sort(models.VariableSort.ALPHABETICAL_ASC)
    if many:
        # Outside Kubernetes there is no namespace, which only .* matches.
        variable.multi(True).include_all(True).all_value(".*")
        variable.current(models.VariableOption(text="All", value="$__all"))
    return variable


def _document(name: str, rows: dict[str, list[Any]], *, one_monitor: bool) -> str:
    board = dashboard.Dashboard(f"driftd {name}").uid(f"driftd-{name}").tags(["driftd"])
    board.time("now-7d", "now").refresh("1m").tooltip(models.DashboardCursorSync.CROSSHAIR)
    others = dashboard.DashboardLink("driftd").type(models.DashboardLinkType.DASHBOARDS)
    board.link(others.tags(["driftd"]).keep_time(True))
    board.with_variable(dashboard.DatasourceVariable("datasource").label("data source").type("prometheus"))
    board.with_variable(_variable("namespace", "driftd_info", many=True))
    board.with_variable(_variable("job", 'driftd_info{namespace=~"$namespace"}', many=False))
    board.with_variable(_variable("monitor", f"driftd_monitor_info{{{DEPLOYMENT}}}", many=not one_monitor))
    for title, colour in (("regression", "red"), ("drift", "orange"), ("judge drift", "blue")):
        active = f"max by (monitor) ({series(title.replace(' ', '_') + '_active')}) == 1"
        note = dashboard.AnnotationQuery().name(title).datasource(SOURCE).icon_color(colour)
        board.annotation(note.expr(active).enable(one_monitor or title == "regression"))
    ids = iter(range(1, 1000))
    for title, panels in rows.items():
        board.with_row(dashboard.Row(title).id(next(ids)))
        for panel in panels:
            board.with_panel(panel.id(next(ids)))
    document = json.loads(JSONEncoder().encode(board.build()))
    for note in document["annotations"]["list"]:
        note["titleFormat"] = "{{monitor}}: " + note["name"]  # the data source's own key, which the SDK lacks
    return json.dumps(document, indent=1, sort_keys=True) + "\n"


def documents() -> dict[Path, str]:
    return {
        FOLDER / "fleet.json": _document("fleet", fleet(), one_monitor=False),
        FOLDER / "monitor.json": _document("monitor", monitor(), one_monitor=True),
    }


if __name__ == "__main__":
    for path, text in documents().items():
        path.write_text(text)
