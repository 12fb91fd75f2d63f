"""A project's lessons and notes as the hooks read them: one small file, with its own index of words.

After the sizes of its sections come arrays of numbers, and last the lessons as JSON, newest first.
"""

from __future__ import annotations

import math
import os
from bisect import bisect_left
from zlib import crc32

from backlore import light_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Literal

    from backlore.model.scope import Place

PROJECTS = "projects"
LESSONS, WITHDRAWN, FIXES = ".lessons", ".withdrawn", ".fixes"
# A lesson is found by its own text, by the dialogue and commands around it, and by its session's subject.
TEXT, AROUND, SESSION = FIELDS = range(3)
FIELD_BITS = 2  # a posting is a lesson's number, with the field in the low bits
SECTIONS: dict[str, Literal["I", "Q", "f", "B"]] = {
    "terms": "I",  # hashes of stems, sorted
    "guesses": "f",  # how common each term is in English
    "weights": "f",  # how telling each term is in this project
    "starts": "I",  # where each term's postings start
    "postings": "I",
    "sizes": "f",  # for each lesson and field, the weight of its terms
    "standing": "I",  # the numbers of the standing lessons and the notes, accepted lessons first
    "stamps": "Q",
    "ids": "I",  # a hash of each lesson's id
    "offsets": "I",  # where each record starts
    "records": "B",
}
SMOOTHING = 20.0  # added to a text's weight, so that a text of one word does not match perfectly
_UNKNOWN_WEIGHT = 25.0
_MOST_POSTINGS = 400  # of a common word, only the newest lessons are looked at


class PublishedLesson:
    """A lesson or a note."""

    id: str
    kind: str  # a kind of lesson, or "note"
    text: str
    memory_id: str  # the session that it comes from, or the note itself
    native_id: str | None
    project_id: str | None
    space: str
    folder: str | None
    time: int
    is_persons: bool  # the user said it or wrote it
    is_accepted: bool
    is_quote: bool  # the dialogue's own words, picked by the built-in model
    is_fix: bool  # a changed command that passed, again and again
    in_force: bool  # else it is a little below its threshold
    standing: bool
    standing_chance: float
    importance_score: float
    sightings: int
    stamp: int  # changes with the text and its surroundings
    # Where it stands among the project's lessons:
    sessions_since: int  # how many later sessions taught something
    siblings: int  # how many lessons its session has
    folder_share: float  # the share of lessons that come from its folder

    def __init__(self, fields: dict[str, object]) -> None:
        self.__dict__ = fields


def path_of(folder: str, project_id: str | None, ending: str) -> str:
    name = (project_id or "").encode(errors="replace")
    return os.path.join(folder, PROJECTS, f"{crc32(name):08x}{crc32(name[::-1]):08x}{ending}")


def lesson_paths(folder: str, places: list[Place]) -> list[str]:
    """The files that may hold lessons of these places."""
    if not os.path.isdir(projects := os.path.join(folder, PROJECTS)):
        raise ValueError("its lessons are missing")
    if all("project_id" in place for place in places):
        return [path_of(folder, place["project_id"], LESSONS) for place in places]
    return [os.path.join(projects, name) for name in sorted(os.listdir(projects)) if name.endswith(LESSONS)]


class LessonFile:
    def __init__(self, data: bytes) -> None:
        start, view = 4 * len(SECTIONS), memoryview(data)
        if len(data) < start or start + sum(sizes := view[:start].cast("I")) != len(data):
            raise ValueError("a file of lessons is cut short")
        self.sections: dict[str, memoryview] = {}
        for (name, kind), size in zip(SECTIONS.items(), sizes, strict=True):
            self.sections[name] = view[start : (start := start + size)].cast(kind)  # type: ignore[assignment]
        self.size = len(self.sections["offsets"]) - 1

    @classmethod
    def at(cls, path: str) -> LessonFile | None:
        try:
            with open(path, "rb") as file:
                return cls(file.read())
        except FileNotFoundError:
            return None

    def lesson(self, number: int) -> PublishedLesson:
        start, end = self.sections["offsets"][number : number + 2]
        return PublishedLesson(light_json.loads(bytes(self.sections["records"][start:end])))

    def lessons_among(self, ids: Iterable[str]) -> list[PublishedLesson]:
        hashes = {crc32(each.encode()) for each in ids}
        return [
            self.lesson(number) for number, each in enumerate(self.sections["ids"] if hashes else ()) if each in hashes
        ]

    def overlaps(self, stems: set[str]) -> tuple[dict[int, list[float]], float]:
        """For each lesson that has any of the stems, their weight in each field; and the weight of all the stems."""
        terms, weights, starts, postings = (self.sections[name] for name in ("terms", "weights", "starts", "postings"))
        sums: dict[int, float] = {}
        total = SMOOTHING
        for key in sorted([crc32(stem.encode()) for stem in stems]):
            if (at := bisect_left(terms, key)) == len(terms) or terms[at] != key:
                total += _UNKNOWN_WEIGHT
                continue
            weight: float = weights[at]
            total += weight
            for posting in postings[starts[at] : min(starts[at + 1], starts[at] + _MOST_POSTINGS)]:
                sums[posting] = sums.get(posting, 0.0) + weight
        found: dict[int, list[float]] = {}
        for posting, weight in sums.items():
            found.setdefault(posting >> FIELD_BITS, [0.0] * len(FIELDS))[posting % (1 << FIELD_BITS)] = weight
        return found, total

    def likeness(self, number: int, field: int, shared: float, total: float) -> float:
        """The root of the cosine between a lesson's field and a text, from 0 to 1."""
        return math.sqrt(shared / math.sqrt(self.size_of(number, field) * total))

    def size_of(self, number: int, field: int) -> float:
        return self.sections["sizes"][number * len(FIELDS) + field]
