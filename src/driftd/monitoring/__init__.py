"""Runs, baselines and incidents: where providers, checks, detection and the store meet."""
