"""The kinds of memory."""

from enum import StrEnum


class Kind(StrEnum):
    SESSION = "session"
    COMMIT = "commit"
    NOTE = "note"
    FILE = "file"
    LESSON = "lesson"

    def id_for(self, *identity: str) -> str:
        """The id of the memory with this identity. Its first letter is a hint for people; code asks for the kind."""
        from backlore.model.ids import stable_id

        return stable_id(self[0], *identity)


# These are rows of `documents`, and what `list` and `recall` show. A lesson rests on one or more of them.
DOCUMENT_KINDS = (Kind.SESSION, Kind.COMMIT, Kind.NOTE, Kind.FILE)
