"""The DuckDB warehouse, which is the record, and the steps that write to it."""
