"""Turns a model's nodes into programs: traces them into steps, and improves those."""
