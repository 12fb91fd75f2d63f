"""Lists a repository's commits, and reads them on several cores."""

import os
import re
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from glob import glob
from itertools import islice
from typing import NamedTuple

from backlore.errors import BackloreError
from backlore.files import read_text
from backlore.git.program import git
from backlore.projects.repository import Repository

MAX_MESSAGE_CHARACTERS = 20_000
_COMMITS_PER_CALL = 500
_CALLS_AHEAD = 16
_MAX_PROCESSES = 8
_SHOW = (
    "diff-tree", "--stdin", "--always", "--root", "-r", "-z", "--no-ext-diff", "--no-textconv", "--encoding=UTF-8",
    "--format=%H%x00%P%x00%at%x00%ct%x00%an%x00%ae%x00%B",
)  # fmt: skip
_COUNTED = re.compile(rb"\n?(\d+|-)\t(\d+|-)\t(.*)", re.DOTALL)
_BOT = re.compile(
    r"\bbot\b|-robot\b|dependabot|renovate|greenkeeper|github[- ]?actions?|^action@github|pre-commit-ci"
    r"|semantic-release|release-please|weblate|transifex|crowdin|^jenkins\n"
    r"|\b(?:img|ci|release|build|auto|deploy|pyup)bot\b"
)
_LAST_SECOND = 253_402_300_799  # of the year 9999


class Change(NamedTuple):
    """One file of a commit. A binary file, or one that a partial clone lacks, has no counts."""

    path: str
    old_path: str | None = None
    insertions: int | None = None
    deletions: int | None = None


@dataclass(slots=True)
class Commit:
    hash: str
    parents: int
    authored_at: int
    committed_at: int
    author: str
    is_bot: bool
    message: str
    changes: list[Change]
    is_complete: bool = True  # false at the edge of a shallow clone, where the changes cannot be known


def list_commits(repository: Repository, *, branches: bool, limit: int | None = None) -> dict[str, int]:
    """Hashes, newest first, with the second each was written. `branches` adds local branches and worktrees."""
    tips = git(repository, "rev-parse", "-q", "--verify", "HEAD", may_fail=True).decode().split()
    if branches:
        tips += ["--branches", "--ignore-missing", *_detached_heads(repository)]
    if not tips:
        return {}
    options = ("--format=%at", "--encoding=UTF-8", f"--max-count={limit or -1}")
    lines = git(repository, "rev-list", *options, *tips, "--").split(b"\n")
    return {head[7:].decode(): _second(at) for head, at in zip(lines[::2], lines[1::2], strict=False)}


def shallow_edge(repository: Repository) -> set[str]:
    return set((read_text(os.path.join(repository.common_folder, "shallow")) or "").split())


def read_commits(
    repository: Repository, hashes: Sequence[str], redact: Callable[[str], str]
) -> Generator[Commit, None, None]:
    """The commits in the given order. Git works ahead while the caller is busy."""
    edge, redact = shallow_edge(repository), lru_cache(50_000)(redact)  # paths and authors recur
    chunks = (hashes[start : start + _COMMITS_PER_CALL] for start in range(0, len(hashes), _COMMITS_PER_CALL))
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_PROCESSES))
    try:
        calls = (pool.submit(_show, repository, chunk) for chunk in chunks)
        ahead = deque(islice(calls, _CALLS_AHEAD))
        while ahead:
            output = ahead.popleft().result()
            ahead.extend(islice(calls, 1))
            for commit in parse(output, redact):
                if commit.hash in edge:
                    commit.changes, commit.is_complete = [], False
                yield commit
    finally:
        pool.shutdown(cancel_futures=True)


def parse(output: bytes, redact: Callable[[str], str]) -> Iterator[Commit]:
    """Git lets no NUL into a message or a path, so the fields are told apart by their order alone."""

    def clean(data: bytes) -> str:
        return redact(_text(data))

    fields = iter(output.split(b"\0")[:-1])
    field = next(fields, None)
    while field is not None:
        commit_hash, changes = field.decode(), []
        parents, authored_at, committed_at, name, address, message = islice(fields, 6)
        while (field := next(fields, None)) is not None:
            if counted := _COUNTED.match(field):
                added, removed, file = counted.groups()
                old_path = None if file else clean(next(fields))
                counts = () if added == b"-" else (int(added), int(removed))
                changes.append(Change(clean(file or next(fields)), old_path, *counts))
            elif field.startswith((b":", b"\n:")):
                changes.append(Change(clean(next(fields))))
            else:
                break
        yield Commit(
            commit_hash,
            len(parents.split()),
            _second(authored_at),
            _second(committed_at),
            clean(name),
            bool(_BOT.search(_text(name + b"\n" + address).lower())),
            clean(message).strip()[:MAX_MESSAGE_CHARACTERS],
            changes,
        )


def _detached_heads(repository: Repository) -> list[str]:
    """Agents often work in a worktree that is on no branch."""
    files = ["HEAD", *glob("worktrees/*/HEAD", root_dir=repository.common_folder)]
    heads = ((read_text(os.path.join(repository.common_folder, file)) or "").strip() for file in files)
    return [head for head in heads if re.fullmatch("[0-9a-f]{40,64}", head)]


def _show(repository: Repository, hashes: Sequence[str]) -> bytes:
    """A partial clone may lack contents, or whole trees. They are not fetched, so it gives what it has."""
    given = "".join(f"{each}\n" for each in hashes).encode()
    detail = ("--numstat", "-M")
    if glob("objects/pack/*.promisor", root_dir=repository.common_folder):
        for attempt in (detail, ("--raw",)):
            try:
                return git(repository, *_SHOW, *attempt, given=given)
            except BackloreError:
                continue
        return git(repository, "log", "--no-walk=unsorted", "--no-show-signature", "--stdin", *_SHOW[5:], given=given)
    return git(repository, *_SHOW, *detail, given=given)


def _text(data: bytes) -> str:
    """Git converts a message whose encoding is declared. Other text that is not UTF-8 is mostly Western."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def _second(data: bytes) -> int:
    return min(int(data), _LAST_SECOND) if data.isdigit() else 0
