"""Scheduled jobs: what is due when, the system timers that start them, and how the last runs went."""
