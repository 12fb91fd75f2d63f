"""Names the analyser, without loading it. Rows made by another analyser are recomputed from the warehouse."""

import os
import zlib
from dataclasses import dataclass

from backlore.files import read_text
from backlore.home import Home
from backlore.settings import Settings

# Raise it when features, entities, lessons or summaries change.
ANALYSER_VERSION = 2
# A file of either name in the store is the user's personal model, and takes the place of the shipped one.
SCORER, LESSON_MODEL = "scorer.json", "lessons.json"
_ANALYSIS = os.path.dirname(os.path.dirname(__file__))
SHIPPED = {
    SCORER: os.path.join(_ANALYSIS, "scoring", SCORER),
    LESSON_MODEL: os.path.join(_ANALYSIS, "lessons", LESSON_MODEL),
}


@dataclass(frozen=True)
class Analyser:
    """All that derived rows depend on besides the session. It travels to other processes and machines."""

    scorer: str  # as JSON
    lesson_model: str  # as JSON
    spacy_model: str = ""

    @classmethod
    def shipped(cls) -> "Analyser":
        return cls(*(read_text(path) or "" for path in SHIPPED.values()))

    @classmethod
    def of(cls, home: Home, settings: Settings) -> "Analyser":
        scorer, lesson_model = (read_text(home.path(name)) or read_text(path) or "" for name, path in SHIPPED.items())
        return cls(scorer, lesson_model, settings.spacy_model)

    @property
    def version(self) -> str:
        return f"{ANALYSER_VERSION}.{zlib.crc32((self.scorer + self.lesson_model + self.spacy_model).encode()):08x}"


@dataclass(frozen=True)
class Recipe:
    """All that the analyse step needs besides the files."""

    analyser: Analyser
    redact: tuple[str, ...] = ()
    erased: frozenset[int] = frozenset()
