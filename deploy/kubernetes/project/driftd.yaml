# Replace these three files with your own, and list any others in kustomization.yaml. A ConfigMap has no folders.
external_url: http://localhost:9797  # for `kubectl port-forward`; with an Ingress, its address
database_url: sqlite:////var/lib/driftd/driftd.db
api_token_file: /etc/driftd-secrets/api-token

providers:
  main:
    kind: openai
    base_url: https://llm.example.com/v1
    api_key_file: /etc/driftd-secrets/provider-key

monitors:
  support:
    provider: main
    model: your-model
    prompt: prompt.txt
    cases: cases.yaml
    schedule: {canary: "0 * * * *", full: "0 6 * * *"}
