"""Rows and work on a Dask cluster."""
