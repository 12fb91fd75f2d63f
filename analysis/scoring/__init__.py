"""A session's importance: features, the scorer and its fitting."""
