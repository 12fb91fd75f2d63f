"""Prefect flows around the steps in `backlore` and `analysis`."""
