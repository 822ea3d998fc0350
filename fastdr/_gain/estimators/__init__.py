"""The public names that build on scikit-learn."""
