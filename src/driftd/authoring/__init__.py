"""Ways to get cases: from chat logs, from a bug, from a model, and from promptfoo."""
