"""Checking input, and deciding what each column is."""
