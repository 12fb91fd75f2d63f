"""Sentences, wordings, topics and entities."""
