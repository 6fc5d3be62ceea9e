"""Rows and work on a Dask cluster. Importing a module here needs the `dask` extra."""
