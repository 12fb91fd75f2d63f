"""Where a search looks, and what it leaves out."""

DEFAULT_SPACE = "default"
# Columns of the view `candidates`, each with the value that it must have.
Place = dict[str, str | None]
PLACE_COLUMNS = ("kind", "project_id", "space")


class Scope:
    """A space, some projects or both. `loose_notes` adds default-space notes that have no project."""

    def __init__(self, space: str | None = None, projects: list[str] | None = None, loose_notes: bool = False) -> None:
        self.space, self.projects, self.loose_notes = space, projects, loose_notes

    def places(self) -> list[Place]:
        """A memory is in scope if it is in one of these. The index, the lesson files and SQL all go by this list."""
        space: Place = {} if self.space is None else {"space": self.space}
        if self.projects is None:
            return [space]
        loose: Place = {"kind": "note", "project_id": None, "space": DEFAULT_SPACE}
        return [space | {"project_id": project} for project in self.projects] + [loose] * self.loose_notes


class Filters:
    def __init__(
        self,
        since: float | None = None,
        tags: list[str] | None = None,
        file: str | None = None,
        below_threshold: bool = False,
        without: list[str] | None = None,
        before: float | None = None,
        user: str | None = None,
    ) -> None:
        """Times are in epoch seconds: a session counts if it was active from `since` on, and began `before`.

        `file` is a path from the project's root, or its ending. `without` has memory ids or clients' session ids.
        """
        self.since, self.before, self.user, self.tags, self.file = since, before, user, tags or [], file
        self.below_threshold, self.without = below_threshold, without or []
