"""What leaves this machine for one memory or lesson, and the tags by which it is found again."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any

from backlore.model.kinds import Kind
from backlore.model.text import one_line
from backlore.policy.redaction import Redactor
from backlore.push.trix import Copy
from backlore.warehouse.lessons import withdrawn_texts
from backlore.warehouse.sendable import Sendable, sendable
from backlore.writer.transaction import Store

OURS = "backlore"
ID_TAG, REVISION_TAG = "backlore-id-", "backlore-rev-"
_MAX_OWN_TAGS = 7
_SOURCE_TYPES = {
    Kind.SESSION: "chat",
    Kind.LESSON: "chat",
    Kind.COMMIT: "import",
    Kind.NOTE: "manual",
    Kind.FILE: "document",
}
_QUOTE_LENGTH = 40  # a line that shares this many of a lesson's first characters quotes it


@dataclass(frozen=True)
class Outgoing:
    id: str
    space: str
    revision: str  # changes when anything that is sent does
    payload: dict[str, Any]  # the request's JSON
    learnt_in: str | None


def outgoing(store: Store, spaces: Sequence[str], *, shared: bool) -> Iterator[Outgoing]:
    """What may leave from these spaces, oldest first."""
    redact, memories = Redactor(store.settings.redact), sendable(store.db, spaces)
    by_session, withdrawn = withdrawn_texts(store.db), defaultdict[str, set[str]](set)
    for memory in memories:
        withdrawn[memory.project_id or memory.id].update(
            one_line(each).lower() for each in by_session.get(memory.id, ())
        )
    for memory in memories:
        if memory.kind == Kind.SESSION:
            memory = _without(memory, withdrawn[memory.project_id or memory.id] - {""})
        payload = _payload(memory, redact)
        payload["is_private"] = not shared
        revision = blake2b(json.dumps(payload).encode(), digest_size=6).hexdigest()
        payload["tags"] = [OURS, ID_TAG + memory.id, REVISION_TAG + revision, *payload["tags"]]
        if payload["content"]:
            yield Outgoing(memory.id, memory.space, revision, payload, memory.learnt_in)


def tag_value(copy: Copy, prefix: str) -> str | None:
    return next((tag.removeprefix(prefix) for tag in copy.tags if tag.startswith(prefix)), None)


def _without(session: Sendable, lessons: set[str]) -> Sendable:
    """Drop the title and the lines of the summary that quote one of these lessons, or that are cut from one."""

    def is_free(text: str) -> bool:
        line = one_line(text).lower().rstrip("…")
        is_cut = len(line) >= _QUOTE_LENGTH // 2
        return not any(each[:_QUOTE_LENGTH].rstrip(".") in line or (is_cut and line in each) for each in lessons)

    summary = "\n".join(filter(is_free, session.text.splitlines()))
    return replace(session, title=session.title if is_free(session.title) else "", text=summary)


def _payload(memory: Sendable, redact: Redactor) -> dict[str, Any]:
    # One paragraph, which the service is least likely to split.
    title, text = one_line(redact(memory.title)), one_line(redact(memory.text))
    tags = {"-".join(redact(tag).lower().replace(",", " ").split()) for tag in memory.tags}
    project = memory.project and redact(memory.project)
    own = sorted(
        (tag for tag in tags if tag and not tag.startswith((ID_TAG, REVISION_TAG)) and tag != OURS),
        key=lambda tag: (tag != (project or "").lower(), tag),
    )
    sources = {"author": memory.author and redact(memory.author), "learnt_in": memory.learnt_in}
    return {
        "content": text if text.startswith(title.rstrip("…")) else f"{title} — {text}".removesuffix(" — "),
        "type": "text",
        "tags": own[:_MAX_OWN_TAGS],
        "source_type": _SOURCE_TYPES[memory.kind],
        "source_id": memory.id,
        # Two memories may say the same, and each needs a copy that goes when it does.
        "skip_duplicate_check": True,
        "metadata": {
            "kind": memory.kind.value,
            "project": project,
            "space": memory.space,
            "importance_score": round(memory.importance_score, 1),
            "occurred_at": memory.occurred_at,
            **{name: value for name, value in sources.items() if value},
        },
    }
