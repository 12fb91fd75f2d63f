"""Moved to backlore.warehouse.labels."""

from backlore.warehouse.labels import MODEL, Label, save_labels

__all__ = ["MODEL", "Label", "save_labels"]
