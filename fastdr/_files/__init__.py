"""Reading researchers' tables."""
