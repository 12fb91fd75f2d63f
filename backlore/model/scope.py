"""Where a search looks, and what it leaves out."""


class Scope:
    """A space, some projects or both. `loose_notes` adds default-space notes that have no project."""

    def __init__(self, space: str | None = None, projects: list[str] | None = None, loose_notes: bool = False) -> None:
        self.space, self.projects, self.loose_notes = space, projects, loose_notes


class Filters:
    def __init__(
        self,
        since: float | None = None,
        tags: list[str] | None = None,
        file: str | None = None,
        below_threshold: bool = False,
        without: list[str] | None = None,
    ) -> None:
        """`file` is a path from the project's root, or its ending. `without` has memory ids or clients' session ids."""
        self.since, self.tags, self.file = since, tags or [], file
        self.below_threshold, self.without = below_threshold, without or []
