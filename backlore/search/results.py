"""What a search returns."""

from dataclasses import asdict, dataclass
from typing import Any

from backlore.model.memory import Memory
from backlore.search.entry import Entry


@dataclass(frozen=True)
class Excerpt:
    turn: int
    role: str
    text: str


class Found(Memory):
    """A memory from the index. With a query, it also says how well and where it matches."""

    def __init__(
        self, entry: Entry, relevance: float | None = None, passages: list[Excerpt] | None = None, line: str = ""
    ) -> None:
        """`line` is the one sentence that matches best."""
        super().__init__(vars(entry))
        self.links, self.relevance, self.passages = entry.links, relevance, passages or []
        self.line = line

    def as_json(self) -> dict[str, Any]:
        fields = super().as_json() | {"links": self.links}
        if self.relevance is None:
            return fields
        return fields | {"relevance": self.relevance, "line": self.line, "passages": list(map(asdict, self.passages))}
