"""Duals derived step by step with SymPy."""
