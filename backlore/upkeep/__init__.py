"""Looking after a store: checks, clean-up, retention, spaces and projects."""
