"""How soon driftd confirms a change, and how seldom it raises a false alarm, beside other methods."""
