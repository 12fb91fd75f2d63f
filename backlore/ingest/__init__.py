"""The plan step: which transcripts there are, and which of them changed."""
