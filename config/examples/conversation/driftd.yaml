# Conversations of several turns, graded by a judge. `driftd review` lets a person check the judge.
#   driftd baseline chat --config config/examples/conversation/driftd.yaml
# For another endpoint, edit this file or set DRIFTD_PROVIDERS__MAIN__BASE_URL, DRIFTD_MONITORS__CHAT__MODEL and
# DRIFTD_MONITORS__CHAT__JUDGE__MODEL.

providers:
  main:
    base_url: http://127.0.0.1:8080/v1
    # api_key_env: OPENAI_API_KEY

monitors:
  chat:
    provider: main
    model: local-model
    params: {temperature: 0.7, max_tokens: 300}
    prompt: prompt.txt
    cases: cases.yaml
    judge: {provider: main, model: judge-model, params: {temperature: 0}}
    review_share: 0.1
    schedule: {canary: "0 * * * *", full: "0 6 * * *"}
