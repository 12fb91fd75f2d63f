"""Which stored values are free text, and how to redact text that has been redacted before."""

from collections.abc import Sequence

from backlore.policy.redaction import MARK, Redactor
from backlore.warehouse.connection import Connection, among
from backlore.writer.commits import rescore_commits
from backlore.writer.erase import restamp
from backlore.writer.notes import retitle

# These name or place a row. A user's pattern must not part rows from one another, or a session from its file.
STRUCTURAL = frozenset({
    "id", "session_id", "commit_id", "target", "kind", "role", "action", "name", "value", "source", "relation",
    "analyser", "components", "client", "native_id", "hash", "lineage", "commits", "user", "host", "folder",
    "transcript_path", "remote", "git_id", "alias", "project_id", "space",
})  # fmt: skip
_MARK = MARK.decode()


def redact_again(redact: Redactor, text: str) -> str:
    """Earlier marks are left alone, even by a pattern that fits them."""
    return _MARK.join(map(redact, text.split(_MARK)))


def after_redaction(db: Connection, ids: Sequence[str]) -> None:
    """Make titles and summaries again: one that was cut short may end in part of what is now hidden.

    Those of sessions are left to the caller, as they need the analyser.
    """
    retitle(db, [each for each in ids if each[0] in "nf"])
    db.execute(f"UPDATE analyses SET analyser = '' WHERE id LIKE 'c%' AND id IN {among(ids)}")
    rescore_commits(db)
    restamp(db, ids)
