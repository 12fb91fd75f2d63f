"""What things cost, and what mends a failed command. The analysis and the hooks both build on it."""
