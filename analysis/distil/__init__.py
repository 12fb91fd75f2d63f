"""Has a language model write a session's lessons, when the user asks for it."""
