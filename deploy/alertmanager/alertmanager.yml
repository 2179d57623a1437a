# Pages go to PagerDuty, and everything that needs a person goes to Slack. docs/alerts.md explains the choices.
route:
  receiver: chat
  # Not by monitor: a provider's update that hits thirty of them is one notification, and one PagerDuty incident.
  group_by: [alertname, namespace, job, provider]
  group_wait: 2m
  group_interval: 10m
  repeat_interval: 24h
  routes:
    - matchers: [severity = info]
      receiver: nobody
    - matchers: [severity = critical]
      receiver: pager
      repeat_interval: 4h

inhibit_rules:
  # `driftd ack` stops the reminders, until the incident gets worse.
  - source_matchers: [alertname = DriftdIncidentAcknowledged]
    target_matchers: ['alertname =~ "DriftdRegression|DriftdDrift|DriftdJudgeDrift"']
    equal: [namespace, job, monitor, kind]
  # Drift that became a regression is not announced as resolved.
  - source_matchers: [alertname = DriftdRegression]
    target_matchers: [alertname = DriftdDrift]
    equal: [namespace, job, monitor]
  # A cause mutes its symptoms.
  - source_matchers:
      - alertname =~ "DriftdProviderFailing|DriftdCredentialsOrQuota|DriftdModelNotFound|DriftdGradingFailing|DriftdBudgetSpent"
    target_matchers: ['alertname =~ "DriftdMonitorStale|DriftdBaselineMissing|DriftdCaseErring"']
    equal: [namespace, job, monitor]
  - source_matchers: [alertname = DriftdBaselineMissing]
    target_matchers: [alertname = DriftdMonitorStale]
    equal: [namespace, job, monitor]
  # Without the daemon, warnings end for lack of data, which is no news.
  - source_matchers: ['alertname =~ "DriftdDown|DriftdDatabaseUnreachable"']
    target_matchers: [severity = warning, 'alertname =~ "Driftd.*"']
    equal: [namespace, job]

receivers:
  - name: nobody

  - name: chat
    slack_configs: &slack
      - api_url_file: /etc/alertmanager/secrets/slack_url
        send_resolved: true
        title: '{{ .GroupLabels.alertname }}{{ with .GroupLabels.provider }} on {{ . }}{{ end }}: {{ len .Alerts.Firing }} firing'
        title_link: '{{ (index .Alerts 0).Annotations.runbook_url }}'
        # An incident that gets worse ends one alert and starts another, so ended ones show only when none is left.
        # `html` keeps a case's name from being read as a mention.
        text: |-
          {{ range .Alerts.Firing }}<{{ .Annotations.evidence_url }}|{{ .Annotations.summary | html }}>
          {{ else }}{{ range .Alerts.Resolved }}Resolved: {{ .Annotations.summary | html }}
          {{ end }}{{ end }}{{ if eq (len .Alerts.Firing) 1 }}{{ (index .Alerts.Firing 0).Annotations.description | html }}{{ end }}

  - name: pager
    slack_configs: *slack
    pagerduty_configs:
      - routing_key_file: /etc/alertmanager/secrets/pagerduty_key
        severity: critical
        description: >-
          {{ if eq (len .Alerts.Firing) 1 }}{{ (index .Alerts.Firing 0).Annotations.summary }}
          {{- else }}{{ .GroupLabels.alertname }}: {{ len .Alerts.Firing }} monitors on {{ .GroupLabels.provider }}{{ end }}
        links:
          - {text: Evidence, href: '{{ (index .Alerts 0).Annotations.evidence_url }}'}
          - {text: Runbook, href: '{{ (index .Alerts 0).Annotations.runbook_url }}'}
