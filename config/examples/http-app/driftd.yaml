# A whole app behind HTTP, here one that answers from documents. It has its own prompt and model, so none is named.
#   driftd baseline help-centre --config config/examples/http-app/driftd.yaml
# The app is sent {"question": ..., "history": [...]} and replies {"result": {"text": ...}, "meta": {"model": ...}}.

providers:
  app:
    kind: http
    base_url: http://127.0.0.1:8000/api/ask
    # api_key_env: APP_TOKEN
    body:
      question: "{{input}}"
      history: "{{history}}"
    answer_path: result.text
    model_path: meta.model

monitors:
  help-centre:
    provider: app
    cases: cases.yaml
    schedule: {canary: "0 * * * *", full: "0 6 * * *"}
