"""Counts tokens without a tokenizer, erring on the high side."""

import math
import re

# No common tokenizer does much worse than a token for each of these.
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,7}|[A-Z]{1,2}|[^ ]|(?<=[0-9,]) (?=[0-9])")
_LONGEST_WORD = 32
_CHARACTERS_A_TOKEN = 3.5


def count_tokens(text: str) -> int:
    count: float = len(_TOKEN.findall(text))
    # Random text costs nearly a token a character, and a symbol or an emoji one a byte.
    count += sum([len(word) / 4 for word in text.split() if len(word) > _LONGEST_WORD and _is_random(word)])
    if not text.isascii():
        count += (len(text.encode(errors="replace")) - len(text)) / 2
        count += 1.5 * sum([not each.isalnum() for each in text if each > "\u2500"])
    return math.ceil(max(count, len(text) / _CHARACTERS_A_TOKEN))


def _is_random(word: str) -> bool:
    return word.isascii() and not word.islower() and word.strip("=`\"',.").replace("+", "").replace("/", "").isalnum()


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
