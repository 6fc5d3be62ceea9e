"""Compilation, threads and limits: what every heavy computation runs on."""
