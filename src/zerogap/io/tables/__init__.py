"""CSV, TSV, Parquet and workbooks: from cells to typed columns, and back."""
