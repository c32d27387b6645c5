"""The results folder: records, plans and the DuckDB file loaded from them."""
