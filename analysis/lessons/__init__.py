"""What a session taught: its lessons, summary and title."""
