"""What only the comparison needs within a fold."""
