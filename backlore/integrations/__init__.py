"""Puts Backlore into the settings of AI coding clients, and takes it out again. Start at `manage`."""
