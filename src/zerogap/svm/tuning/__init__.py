"""Searching C and gamma by cross-validation."""
