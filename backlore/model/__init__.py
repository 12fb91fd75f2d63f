"""The records and values that every other part speaks in."""
