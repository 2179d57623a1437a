"""Faults done to real driftd processes, and what must be true afterwards."""
