"""What a running session talks to: the hooks, `inject-context` and MCP."""
