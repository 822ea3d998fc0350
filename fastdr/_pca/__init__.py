"""Exact principal components."""
