"""Names the analyser, without loading it. Rows made by another analyser are recomputed from the warehouse."""

import os
import zlib
from dataclasses import dataclass

from backlore.files import read_text
from backlore.home import Home
from backlore.settings import Settings

# Raise it when features, entities or distilling change.
ANALYSER_VERSION = 1
DEFAULT_WEIGHTS = os.path.join(os.path.dirname(os.path.dirname(__file__)), "scoring", "scorer.json")
PERSONAL_WEIGHTS = "scorer.json"


@dataclass(frozen=True)
class Analyser:
    """All that derived rows depend on besides the session. It travels to other processes and machines."""

    weights: str  # the scorer, as JSON
    spacy_model: str = ""

    @classmethod
    def of(cls, home: Home, settings: Settings) -> "Analyser":
        weights = read_text(home.path(PERSONAL_WEIGHTS)) or read_text(DEFAULT_WEIGHTS) or ""
        return cls(weights, settings.spacy_model)

    @property
    def version(self) -> str:
        return f"{ANALYSER_VERSION}.{zlib.crc32((self.weights + self.spacy_model).encode()):08x}"


@dataclass(frozen=True)
class Recipe:
    """All that the analyse step needs besides the files."""

    analyser: Analyser
    redact: tuple[str, ...] = ()
    erased: frozenset[int] = frozenset()
