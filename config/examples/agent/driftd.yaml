# A tool-calling agent. driftd never runs a tool: it answers each call with the scripted result.
#   driftd baseline agent --config config/examples/agent/driftd.yaml
# For another endpoint, edit this file or set DRIFTD_PROVIDERS__MAIN__BASE_URL and DRIFTD_MONITORS__AGENT__MODEL.

providers:
  main:
    base_url: http://127.0.0.1:8080/v1
    # api_key_env: OPENAI_API_KEY

monitors:
  agent:
    provider: main
    model: local-model
    params: {temperature: 0}
    prompt: prompt.txt
    tools: tools.yaml
    cases: cases.yaml
    schedule: {canary: "0 * * * *", full: "0 6 * * *"}
