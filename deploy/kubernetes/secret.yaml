# Empty, so that no known token is ever deployed, and applying it again leaves your values alone. Fill it with:
#   kubectl patch secret driftd --patch-file /dev/stdin <<< "stringData: {api-token: '...', provider-key: '...'}"
apiVersion: v1
kind: Secret
metadata:
  name: driftd
type: Opaque
