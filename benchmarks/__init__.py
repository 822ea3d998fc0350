"""Timings of fastdr beside its peers."""
