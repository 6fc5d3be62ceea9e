"""Kernel arithmetic on this machine, in Numba."""
