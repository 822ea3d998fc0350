"""The cross-validated comparison of reductions before kNN."""
