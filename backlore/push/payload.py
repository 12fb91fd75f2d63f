"""What leaves this machine for one memory, and the tags by which it is found again."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

from backlore.policy.redaction import Redactor
from backlore.warehouse.connection import Row, among, rows
from backlore.writer.transaction import Store

OURS = "backlore"
ID_TAG, REVISION_TAG = "backlore-id-", "backlore-rev-"
_MAX_OWN_TAGS = 7
_SOURCE_TYPES = {"session": "chat", "commit": "import", "note": "manual", "file": "document"}


@dataclass(frozen=True)
class Outgoing:
    id: str
    space: str
    revision: str  # changes when anything that is sent does
    payload: dict[str, Any]


def outgoing(store: Store, spaces: Sequence[str]) -> Iterator[Outgoing]:
    """The memories of these spaces that may leave, oldest first."""
    redact = Redactor(store.settings.redact)
    for memory in rows(
        store.db,
        f"""SELECT id, kind, title, m.space, tags, importance_score, project_name, transcript_path,
            coalesce(note, summary, '') AS text,
            -- An undated session has only its file's time, which is new in every checkout.
            CASE WHEN id NOT IN (SELECT id FROM session_details WHERE ended_at IS NULL)
                THEN strftime(created_at, '%Y-%m-%dT%H:%M:%SZ') END AS occurred_at
        FROM memories m LEFT JOIN folders f USING (folder)
        LEFT JOIN (SELECT id, body AS note FROM documents WHERE kind = 'note') USING (id)
        WHERE m.space IN {among(spaces)} AND (folder IS NULL OR f.push AND NOT f.excluded) ORDER BY created_at, id""",
    ):
        if not store.settings.excludes(memory["transcript_path"]):
            payload = _payload(memory, redact)
            revision = blake2b(json.dumps(payload).encode(), digest_size=6).hexdigest()
            payload["tags"] = [OURS, ID_TAG + memory["id"], REVISION_TAG + revision, *payload["tags"]]
            yield Outgoing(memory["id"], memory["space"], revision, payload)


def tag_value(remote: Row, prefix: str) -> str | None:
    return next((tag.removeprefix(prefix) for tag in remote.get("tags") or () if tag.startswith(prefix)), None)


def _payload(memory: Row, redact: Redactor) -> dict[str, Any]:
    # One paragraph, which the service is least likely to split.
    title, text = (" ".join(redact(memory[name] or "").split()) for name in ("title", "text"))
    tags = {"-".join(redact(tag).lower().replace(",", " ").split()) for tag in memory["tags"]}
    project = memory["project_name"] and redact(memory["project_name"])
    own = sorted(
        (tag for tag in tags if tag and not tag.startswith((ID_TAG, REVISION_TAG)) and tag != OURS),
        key=lambda tag: (tag != (project or "").lower(), tag),
    )
    return {
        "content": text if text.startswith(title.rstrip("…")) else f"{title} — {text}".removesuffix(" — "),
        "type": "text",
        "tags": own[:_MAX_OWN_TAGS],
        "source_type": _SOURCE_TYPES[memory["kind"]],
        "source_id": memory["id"],
        "metadata": {
            "kind": memory["kind"],
            "project": project,
            "space": memory["space"],
            "importance_score": round(memory["importance_score"], 1),
            "occurred_at": memory["occurred_at"],
        },
    }
