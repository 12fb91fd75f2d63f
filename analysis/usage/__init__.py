"""How sessions used their tools."""
