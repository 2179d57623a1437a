"""From the provider to the webhook: the real daemon, Prometheus and Alertmanager."""

import re
import signal

from tests.support.project import eventually


def test_a_swap_pages_once_outlasts_a_restart_and_resolves_when_undone(project, provider, watchers):
    prometheus, alertmanager = watchers
    project.save(schedule={"full": "every 1s"}, labels={"team": "payments"})
    daemon = project.serve(port=prometheus.ports["swap"])
    daemon.until(lambda: prometheus.values('driftd_pass_ratio{job="swap"}') == [1, 1])
    assert not alertmanager.told("firing", job="swap")

    def told(status):
        return alertmanager.told(status, job="swap", alertname="DriftdRegression")

    def pages(action):
        mine = (each for each in alertmanager.pagerduty if "job = swap" in str(each["payload"]["custom_details"]))
        return {each["dedup_key"] for each in mine if each["event_action"] == action}

    def chat_said_resolved():
        return any(m["status"] == "resolved" and m["groupLabels"]["job"] == "swap" for m in alertmanager.webhooks)

    with project.between_runs():
        provider.breaks("q0", "q1")
    [page] = daemon.until(lambda: told("firing"))
    assert page["labels"].items() >= {"monitor": "support", "provider": "main", "severity": "critical"}.items()
    assert "provider" in page["annotations"]["cause"]
    assert (page["labels"]["team"], page["labels"]["region"]) == ("payments", "eu")
    assert re.match(r"support has regressed\. .*the pass rate fell from 100% to \d+%", page["annotations"]["summary"])
    assert page["annotations"]["evidence_url"] == f"{daemon.url}/incidents/1"
    assert "No idea." in daemon.http.get(page["annotations"]["evidence_url"]).text
    assert 'id="driftdregression"' in daemon.http.get(page["annotations"]["runbook_url"]).text

    assert project.cli("ack", "support").code == 0
    eventually(lambda: alertmanager.states(job="swap", alertname="DriftdRegression") == ["suppressed"])

    daemon.stop(signal.SIGKILL)
    # Until the rules have been evaluated without the daemon.
    eventually(lambda: prometheus.values('max(max_over_time(up{job="swap"}[3s]))') == [0])
    assert alertmanager.states(job="swap", alertname="DriftdRegression") == ["suppressed"]
    daemon = project.serve(port=prometheus.ports["swap"])
    eventually(lambda: prometheus.values('driftd_regression_active{job="swap"}') == [1, 1])
    assert (len(told("firing")), told("resolved")) == (1, [])

    provider.breaks("q0", "q1", "q2", "q3", "q4")
    daemon.until(lambda: len(told("firing")) > 1)
    eventually(lambda: alertmanager.states(job="swap", alertname="DriftdRegression") == ["active"])
    eventually(lambda: len(pages("trigger")) > 1)
    assert not chat_said_resolved()

    provider.heals()
    daemon.until(chat_said_resolved)
    eventually(lambda: pages("resolve") == pages("trigger"))
    assert daemon.metric("driftd_regression_active") == 0
    assert not alertmanager.states(job="swap", alertname="DriftdRegression")


def test_500s_and_429s_raise_the_provider_alert_and_leave_the_pass_ratio(project, provider, watchers):
    prometheus, alertmanager = watchers
    provider.breaks("q4")
    project.json("baseline", "support")
    daemon = project.serve(port=prometheus.ports["outage"])

    def verdict():
        return daemon.metric("driftd_pass_ratio", set="full"), daemon.metric("driftd_last_verdict_timestamp_seconds")

    def notices(status):
        mine = (message for message in alertmanager.webhooks if message["groupLabels"]["job"] == "outage")
        return [message for message in mine if message["status"] == status]

    project.json("run", "support")
    for outages, status in enumerate((500, 429), 1):
        before = verdict()
        provider.answer = lambda text, request, status=status: status
        assert project.json("run", "support", code=3)["status"] == "inconclusive"
        assert verdict() == before and before[0] == 0.8
        eventually(lambda outages=outages: len(notices("firing")) == outages)

        provider.breaks("q4")
        project.json("run", "support")
        eventually(lambda outages=outages: len(notices("resolved")) == outages)

    [alert] = alertmanager.told("firing", job="outage")
    assert alert["labels"]["alertname"] == "DriftdProviderFailing"
    assert alert["annotations"]["evidence_url"] == f"{daemon.url}/monitors/support"
    assert {message["receiver"] for message in notices("firing")} == {"chat"}
