"""What may be stored, shown or sent, and redaction."""
