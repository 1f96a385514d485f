"""The `lite` command."""
