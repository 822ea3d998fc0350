"""Products, moments and eigenpairs."""
