"""Stores memories that are not sessions or commits: notes, and the text of watched files."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

from backlore.errors import BackloreError
from backlore.model.ids import fingerprint, stable_id
from backlore.model.text import shortened
from backlore.policy.catalog import Catalog
from backlore.policy.project_file import ProjectSettings
from backlore.policy.redaction import MARK, Redactor
from backlore.projects.repository import find_repository
from backlore.settings import DEFAULT_SPACE, Settings
from backlore.warehouse.choices import choose, tag
from backlore.warehouse.connection import Connection, among, column, literal, rows
from backlore.writer.attribution import Attribution
from backlore.writer.transaction import Store

MAX_CHARACTERS = 1_000_000
# Someone asked for these to be kept, so they pass any threshold.
_SCORE = 10.0
_TITLE_LENGTH, _SUMMARY_LENGTH = 80, 600


class RefusedError(BackloreError):
    """The memory was deleted earlier, or its project or file is excluded."""


def note_folder(catalog: Catalog, settings: Settings, cwd: str) -> str | None:
    """The folder that gives a note written here its project: the project's root, or None outside any project."""
    if settings.excludes(cwd) or not ProjectSettings(cwd).enabled:
        raise RefusedError(f"{cwd} is excluded or switched off, so nothing was stored")
    if (project_id := catalog.project_at(cwd, settings)) is None:
        return None
    if repository := find_repository(cwd):
        return repository.root
    above = [folder for folder, each in catalog.folders.items() if each == project_id and cwd.startswith(folder + "/")]
    return min(above, default=cwd)


def save_note(
    store: Store,
    text: str,
    folder: str | None,
    *,
    kind: Literal["note", "file"] = "note",
    path: str | None = None,
    title: str | None = None,
    tags: Sequence[str] = (),
    space: str | None = None,
) -> str:
    """Store a memory and return its id.

    The same note twice is one memory, and a note typed again after its deletion is a new one. A file is named by
    `path`, from `folder` where there is one: new text replaces its memory, and once deleted it is refused.
    """
    if len(text) > MAX_CHARACTERS:
        raise BackloreError(f"a {kind} may have up to {MAX_CHARACTERS:,} characters")
    db, redact = store.db, Redactor(store.settings.redact)
    if not (body := redact(text.removeprefix("\ufeff")).strip()).replace(MARK.decode(), "").strip():
        raise BackloreError(f"the {kind} has no text to store")
    full_path = f"{folder}/{path}" if folder and path else path
    if not store.folders.allows(folder) or store.settings.excludes(full_path):
        raise RefusedError(f"{full_path or folder} is excluded or switched off, so nothing was stored")
    project_id = store.folders.get(folder)["project_id"] if folder else ""
    identity = (path,) if path else (body, space or DEFAULT_SPACE)
    memory_id = stable_id(kind[0], project_id, *identity)
    while column(db, f"SELECT 1 FROM tombstones WHERE id = '{memory_id}'"):
        if kind == "file":
            raise RefusedError(f"the memory of {path} was deleted, so it is not stored again")
        memory_id = stable_id(kind[0], memory_id)

    files = [redact(path)] if path else []
    heading = shortened(redact(title or path or body.partition("\n")[0]), _TITLE_LENGTH)
    digest = fingerprint(f"{heading}\0{body}".encode())
    if column(db, f"SELECT digest FROM documents WHERE id = '{memory_id}'") != [digest]:
        who, now = Attribution(store.settings).of(), datetime.now(UTC).replace(tzinfo=None)
        db.execute(f"DELETE FROM documents WHERE id = '{memory_id}'; DELETE FROM analyses WHERE id = '{memory_id}'")
        db.execute(
            f"""INSERT INTO documents (id, kind, folder, created_at, "user", host, body, digest)
            VALUES ('{memory_id}', '{kind}', {literal(folder) if folder else "NULL"}, '{now}', {literal(who["user"])},
                {literal(who["host"] or "")}, {literal(body)}, {digest});
            INSERT INTO analyses (id, analyser, title, summary, topics, tags, files, importance_score, components)
            VALUES ('{memory_id}', '{kind}', {literal(heading)}, {literal(shortened(body, _SUMMARY_LENGTH))}, [], [],
                [{", ".join(map(literal, files))}], {_SCORE}, '{{}}')"""
        )
    choose(db, [memory_id], space=space)
    if kind == "note":
        db.execute(
            f"UPDATE choices SET value = 'False', chosen_at = utc_now() WHERE id = '{memory_id}' AND name = 'archived'"
        )
    tag(db, [memory_id], [redact(each) for each in tags])
    return memory_id


def retitle(db: Connection, ids: Sequence[str]) -> None:
    """Cut these memories' titles and summaries from their bodies again."""
    for row in rows(db, f"FROM documents JOIN analyses USING (id) WHERE id IN {among(ids)}"):
        title = shortened(row["body"].partition("\n")[0], _TITLE_LENGTH) if "…" in row["title"] else row["title"]
        db.execute(
            f"""UPDATE analyses SET title = {literal(title)},
            summary = {literal(shortened(row["body"], _SUMMARY_LENGTH))} WHERE id = '{row["id"]}'"""
        )
