"""How much time and memory driftd takes. Each part is a module with a `measure` function."""
