apiVersion: v1
kind: Service
metadata:
  name: driftd  # also the `job` of its metrics, which DriftdDown looks for
spec:
  selector: {app.kubernetes.io/name: driftd}
  ports:
    - {name: http, port: 9797, targetPort: http}
