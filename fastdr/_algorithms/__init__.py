"""Arrays in, arrays out: each picks a route by shape and spreads blocks over threads."""
