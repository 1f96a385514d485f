"""The layout functions: descriptions of views for the copy engine."""
