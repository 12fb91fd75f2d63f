"""Counts tokens without a tokenizer, erring on the high side."""

import math
import re

# No common tokenizer does much worse than a token for each of these.
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,7}|[A-Z]{1,2}|[^ ]|(?<=[0-9,]) (?=[0-9])")
# Symbols and rare scripts fall back to a token a byte, and random text to about one a character.
_COSTLY = re.compile(r"[^\x00-\u2500\w]|[A-Za-z0-9+]{32,}")
_CHARACTERS_A_TOKEN = 3.5


def count_tokens(text: str) -> int:
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    dearer = sum([max(len(run) / 4, 1.5) for run in _COSTLY.findall(text)])
    return math.ceil(max(len(_TOKEN.findall(text)) + extra_bytes / 2 + dearer, len(text) / _CHARACTERS_A_TOKEN))


class Budget:
    """What is left of a limit in tokens and a limit in bytes."""

    def __init__(self, tokens: int, size: float = math.inf) -> None:
        self.tokens, self._bytes = tokens, size

    def spend(self, *lines: str) -> bool:
        """Take the lines' cost if all of them fit."""
        text = "\n".join(lines) + "\n"
        if len(text) > self.tokens * _CHARACTERS_A_TOKEN:
            return False
        tokens, size = count_tokens(text), len(text.encode(errors="replace"))
        if tokens > self.tokens or size > self._bytes:
            return False
        self.tokens -= tokens
        self._bytes -= size
        return True
