"""The long-running process: its schedule, its reloads and its shutdown."""
