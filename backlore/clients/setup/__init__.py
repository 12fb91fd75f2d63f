"""Edits clients' settings, so that they run Backlore's hooks and MCP server."""
