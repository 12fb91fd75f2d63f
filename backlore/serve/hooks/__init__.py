"""The commands that clients run on their events."""
