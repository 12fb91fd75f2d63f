"""Git history as memory: reading it, scoring it, and the hook that keeps it current."""
