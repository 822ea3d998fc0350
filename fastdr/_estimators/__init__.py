"""scikit-learn estimators: they validate input and hold fitted state."""
