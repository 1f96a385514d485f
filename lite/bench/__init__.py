"""Timing and checking kernels."""
