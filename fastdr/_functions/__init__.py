"""The public functions: validation around the algorithms, without scikit-learn."""
