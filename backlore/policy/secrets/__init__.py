"""Finds secrets in text: by a vendor's prefix, by the name beside them, or by their place in a command or format."""
