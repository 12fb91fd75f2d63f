"""Cuts a word into the pieces that an embedding table has rows for. A real tokenizer takes too long to load."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

WORD_START = "^"
_LONGEST_PIECE = 16


def pieces_of(word: str, row_of: Callable[[str], int | None]) -> list[int]:
    """The rows for a word, taking the longest known piece each time. Unknown characters are passed over."""
    found, rest = [], WORD_START + word
    while rest:
        for end in range(min(len(rest), _LONGEST_PIECE), 0, -1):
            if (row := row_of(rest[:end])) is not None:
                found.append(row)
                break
        rest = rest[end:]
    return found
