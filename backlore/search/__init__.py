"""The search index and all that reads it. Hooks run this code, so it imports next to nothing."""
