"""The second paper's methods: scatter, correlation and rotation."""
