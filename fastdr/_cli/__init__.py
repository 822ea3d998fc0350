"""The fastdr command."""
