apiVersion: 1
providers:
  - name: driftd
    folder: driftd
    type: file
    options: {path: /etc/grafana/dashboards}
