"""Crammer–Singer: all classes in one problem."""
