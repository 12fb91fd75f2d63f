"""People's verdicts on sessions: read from files, or given at a terminal."""
