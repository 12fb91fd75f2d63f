"""Bulk work over frames. Importing the package itself loads no heavy library."""
