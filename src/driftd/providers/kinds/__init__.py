"""One module per kind of provider, imported only when a config names it."""
