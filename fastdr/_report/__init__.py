"""Showing and saving a comparison."""
