"""Solvers that work on the features themselves, and never form a kernel matrix."""
