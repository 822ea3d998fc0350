"""Information gain."""
