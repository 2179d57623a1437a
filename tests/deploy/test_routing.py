"""The example's routes, inhibitions and messages, in a real Alertmanager."""

import contextlib
from datetime import UTC, datetime

import pytest

from tests.support.alerting import ROUTES, Alertmanager
from tests.support.programs import output_of, program
from tests.support.project import eventually


@pytest.fixture
def alertmanager(tmp_path):
    with contextlib.ExitStack() as stack:
        yield Alertmanager(tmp_path, stack, group_wait="2s")


def alert(name, monitor="support", severity="warning", summary=None, **labels):
    links = {
        "evidence_url": "https://driftd.example.com/incidents/1",
        "runbook_url": "https://driftd.example.com/runbook",
    }
    return {
        "labels": {"alertname": f"Driftd{name}", "job": "driftd", "monitor": monitor, "severity": severity, **labels},
        "annotations": {"summary": summary or f"{monitor} has regressed", "description": "Details.", **links},
    }


def regression(monitor, changed_at="1", provider="main", group="change 1"):
    labels = {"kind": "regression", "provider": provider, "changed_at": changed_at, "group": group}
    made = alert("Regression", monitor, "critical", **labels)
    made["annotations"]["cause"] = f"Due to <{group}>."
    return made


def ended(alert):
    return alert | {"endsAt": datetime.now(UTC).isoformat()}


def send(alertmanager, *alerts):
    alertmanager.http.post("/api/v2/alerts", json=alerts).raise_for_status()


def test_amtool_accepts_the_example_and_pages_only_for_critical_alerts():
    output_of(program("amtool"), "check-config", ROUTES)
    for severity, receiver in {"critical": "pager,chat", "warning": "chat", "info": "nobody"}.items():
        routed = output_of(
            program("amtool"), "config", "routes", "test", f"--config.file={ROUTES}", f"severity={severity}"
        )
        assert routed.strip() == receiver


def test_an_update_that_hits_thirty_monitors_is_one_page(alertmanager):
    send(alertmanager, *(regression(f"m{number}") for number in range(30)))
    eventually(lambda: alertmanager.pagerduty and alertmanager.slack and alertmanager.webhooks)
    [page], [message], [webhook] = alertmanager.pagerduty, alertmanager.slack, alertmanager.webhooks
    assert page["payload"]["summary"] == (
        "DriftdRegression: 30 monitors on main. For example: m0 has regressed Likely cause: Due to <change 1>."
    )
    assert page["links"][0]["href"] == "https://driftd.example.com/incidents/1"
    assert message["attachments"][0]["text"].count("has regressed") == len(webhook["alerts"]) == 30
    assert message["attachments"][0]["text"].count("Likely cause: Due to &lt;change 1&gt;.") == 1

    # An app on the same model that confirms later joins that page. Another change gets its own.
    send(alertmanager, regression("late", provider="app"))
    eventually(lambda: len(alertmanager.pagerduty) >= 2 and len(alertmanager.slack) >= 2)
    send(alertmanager, regression("elsewhere", group="change 2"))
    eventually(lambda: len(alertmanager.pagerduty) >= 3 and len(alertmanager.slack) >= 3)
    assert [event["dedup_key"] == page["dedup_key"] for event in alertmanager.pagerduty] == [True, True, False]
    assert alertmanager.pagerduty[2]["payload"]["summary"] == "elsewhere has regressed Likely cause: Due to <change 2>."
    assert alertmanager.slack[-1]["attachments"][0]["text"].count("Due to &lt;change 2&gt;.") == 1


def test_an_acknowledged_incident_is_mute_until_it_gets_worse(alertmanager):
    seen = alert("IncidentAcknowledged", severity="info", kind="regression", changed_at="1")
    send(alertmanager, regression("support"), regression("other"), seen)
    eventually(lambda: alertmanager.webhooks and alertmanager.pagerduty)
    assert [told["labels"]["monitor"] for told in alertmanager.told("firing")] == ["other"]

    # Even while the old acknowledgement lingers.
    send(alertmanager, ended(regression("support")), regression("support", changed_at="2", group="change 2"))
    eventually(lambda: alertmanager.told("firing", monitor="support", changed_at="2") and len(alertmanager.slack) > 1)
    assert "Resolved" not in alertmanager.slack[-1]["attachments"][0]["text"]
    eventually(lambda: len({page["dedup_key"] for page in alertmanager.pagerduty}) == 2)


def test_each_muting_alert_mutes_only_what_it_names(alertmanager):
    def info(name, monitor, **labels):
        return alert(name, monitor, "info", **labels)

    muted = [
        alert("CredentialsOrQuota", "seen", cause="quota"),
        alert("ModelNotFound", "retired", cause="model_not_found"),
        alert("Drift", "covered", kind="drift"),
        regression("silenced"),
        alert("ProviderFailing", "silenced", cause="provider"),
    ]
    heard = [
        alert("ProviderFailing", "seen", cause="provider"),
        alert("ModelRetired", "retired", "critical", kind="errors", cause="model_not_found"),
        alert("Performance", "covered", kind="performance"),
        alert("Drift", "news", kind="drift"),
        regression("news"),
        alert("ModelRetiring", "silenced"),
    ]
    seen = info("IncidentAcknowledged", "seen", kind="errors", cause="quota")
    send(alertmanager, seen, info("DriftCovered", "covered"), info("Silenced", "silenced"), *muted, *heard)
    expected = [["suppressed"]] * len(muted) + [["active"]] * len(heard)
    eventually(lambda: [alertmanager.states(**each["labels"]) for each in muted + heard] == expected)


def test_the_examples_route_by_label_works(tmp_path):
    routes = tmp_path / "routes.yml"
    routes.write_text(ROUTES.read_text().replace("# - {matchers", "- {matchers"))
    command = (program("amtool"), "config", "routes", "test", f"--config.file={routes}", "severity=critical")
    assert output_of(*command, "environment=staging").strip() == "chat"
    assert output_of(*command, "environment=prod").strip() == "pager,chat"


def test_a_cause_mutes_its_own_symptoms_and_names_stay_text(alertmanager):
    erring = alert("CaseErring", "third", summary="Case <!channel> always errs")
    send(alertmanager, alert("ProviderFailing"), alert("MonitorStale"), alert("MonitorStale", "other"), erring)
    eventually(lambda: len(alertmanager.slack) == len(alertmanager.webhooks) == 3)
    assert [told["labels"]["monitor"] for told in alertmanager.told("firing", alertname="DriftdMonitorStale")] == [
        "other"
    ]
    texts = "".join(message["attachments"][0]["text"] for message in alertmanager.slack)
    assert "&lt;!channel&gt;" in texts and "<!channel>" not in texts
    assert not alertmanager.pagerduty
