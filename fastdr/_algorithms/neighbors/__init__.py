"""Distances and exact nearest neighbours."""
