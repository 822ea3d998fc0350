"""One module per operation: its `ROWS` of fixed cases and its `INTERFACES` for the sweep."""
