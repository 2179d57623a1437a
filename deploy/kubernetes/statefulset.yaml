apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: driftd
spec:
  serviceName: driftd
  replicas: 1  # more need PostgreSQL: on SQLite each would have its own baselines
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: driftd}
  template:
    metadata:
      labels: {app.kubernetes.io/name: driftd}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: driftd
          image: driftd
          args: [serve]
          ports:
            - {name: http, containerPort: 9797}
          startupProbe:  # it listens once any migration is done
            httpGet: {path: /-/healthy, port: http}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /-/healthy, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /-/ready, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/driftd}
            - {name: project, mountPath: /etc/driftd, readOnly: true}
            - {name: secrets, mountPath: /etc/driftd-secrets, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: project
          configMap: {name: driftd}
        - name: secrets
          secret:
            secretName: driftd
            defaultMode: 288  # 0440
        - name: tmp
          emptyDir: {}
  # Without its database, driftd would record a new baseline, and take a drifted model for normal.
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
