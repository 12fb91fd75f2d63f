"""Commands that need the analysis. Each imports its heavy libraries when it runs."""
