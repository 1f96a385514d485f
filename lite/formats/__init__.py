"""Readers of model files, each imported only when such a file is opened."""
