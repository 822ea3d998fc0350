"""Centred products and moments, and PCA on top of them."""
