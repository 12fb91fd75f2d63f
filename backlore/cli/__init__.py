"""The command line: registry, shared options and output."""
