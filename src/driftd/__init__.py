"""driftd catches silent changes in the model behind an LLM feature."""
