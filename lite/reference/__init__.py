"""Naive NumPy twins of the optimised kernels."""
