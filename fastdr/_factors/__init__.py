"""Class-conditional projections and readable components."""
