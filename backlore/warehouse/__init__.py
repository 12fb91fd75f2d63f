"""The DuckDB warehouse: its connection, tables and queries."""
