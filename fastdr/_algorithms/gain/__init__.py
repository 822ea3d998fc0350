"""Information gain after MDL discretisation."""
