"""Serial compiled loops over clean arrays."""
