"""Finds the threshold, and perhaps a personal scorer, that suit a set of labels."""
