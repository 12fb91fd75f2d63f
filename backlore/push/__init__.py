"""Sends distilled memories to the Trix service, when asked."""
