"""Gives every known folder a project. The result depends on the evidence alone, not on its order."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Set
from hashlib import sha256

from backlore.files import ancestors
from backlore.projects.repository import project_name

HASHED = "sha256:"

# A worktree kept inside, or beside, its main checkout.
_NESTED = re.compile(r"(.+?)(?:/\.claude/worktrees|/\.worktrees?|/\.conductor|/\.trees|(?<=\w)[.-]worktrees)/[^/]+")
# A tool's own folder of worktrees, where only the repository's name remains.
_POOLED = re.compile(
    r"(?P<home>.*?)/(?:\.codex/worktrees/[^/]+|conductor/workspaces|\.cursor/worktrees|\.claude-worktrees"
    r"|\.superset/worktrees|worktrees)/(?P<name>[^/]+)"
)
_HOME = re.compile(r"(?:[A-Za-z]:)?/(?:(?:Users|home)/[^/]+|root)?/?")


def resolve(
    folders: Set[str], known: Mapping[str, str], remotes: Mapping[str, Set[str]], enclosing: Mapping[str, str]
) -> dict[str, str]:
    """Folder to project id.

    `known` is what git said while the folder existed, `remotes` what transcripts said, and `enclosing` the
    repository that still stands above a folder that has gone.
    """
    direct = {
        folder: project
        for folder in folders
        if (project := known.get(folder) or _own_remote(folder, remotes.get(folder, set())))
    }
    pools = _pools(folders)
    renamed = _renames(pools, remotes, direct, set(known.values()))
    direct = {folder: renamed.get(project, project) for folder, project in direct.items()}
    projects = {folder: direct.get(folder) or _inherit(folder, direct, enclosing) for folder in folders}

    pooled = {folder for worktrees in pools.values() for folder in worktrees}
    checkouts: dict[str, list[str]] = defaultdict(list)
    for folder in sorted(folders - pooled):
        checkouts[project_name(folder)].append(folder)
    for (home, name), worktrees in pools.items():
        namesakes = [folder for folder in checkouts[name] if _posix(folder).startswith(home + "/")]
        # With two checkouts of one name, nothing says which of them the worktrees came from.
        main = namesakes if len({projects[folder] for folder in namesakes}) == 1 else []
        proven = {direct[folder] for folder in worktrees + main if folder in direct}
        if len(proven) <= 1:
            project = proven.pop() if proven else projects[main[0]] if main else f"{home}/worktrees/{name}"
            projects.update(dict.fromkeys(worktrees + main, project))
    for hashed, folder in {HASHED + folder_hash(folder): folder for folder in folders}.items():
        if hashed in projects:
            projects[hashed] = projects[folder]
    # A nested worktree follows its main checkout, wherever that went.
    return {
        folder: project if folder in direct else projects.get(project, project) for folder, project in projects.items()
    }


def _pools(folders: Set[str]) -> dict[tuple[str, str], list[str]]:
    """The worktrees that tools keep apart from their checkouts, by home folder and repository name."""
    pools = defaultdict(list)
    for folder in sorted(folders):
        if not _NESTED.match(_posix(folder)) and (pooled := _POOLED.match(_posix(folder))):
            pools[pooled["home"], pooled["name"]].append(folder)
    return pools


def _renames(
    pools: Mapping[tuple[str, str], list[str]],
    remotes: Mapping[str, Set[str]],
    direct: Mapping[str, str],
    live: Set[str],
) -> dict[str, str]:
    """After a rename, pushes go to the old name and pull requests open under the new one. So two repositories of one
    owner that most of a checkout's worktrees name together are one, under the name that more folders go by."""
    uses, renamed = Counter(direct.values()), {}
    for worktrees in pools.values():
        evidence = [frozenset(remotes[folder]) for folder in worktrees if remotes.get(folder)]
        for names, count in Counter(evidence).most_common(1):
            one_owner = len({name.rpartition("/")[0] for name in names}) == 1
            if count > max(len(evidence) / 2, 1) and one_owner and len(names & live) < 2:
                current = max(sorted(names), key=lambda name: (name in live, uses[name]))
                renamed.update(dict.fromkeys(names, current))
    return renamed


def folder_hash(folder: str) -> str:
    """How Gemini CLI names a project."""
    return sha256(folder.encode(errors="replace")).hexdigest()


def _posix(folder: str) -> str:
    return folder.replace("\\", "/")


def _own_remote(folder: str, remotes: Set[str]) -> str | None:
    """A session may open a pull request elsewhere, so a remote named like the folder goes first."""
    if _HOME.fullmatch(_posix(folder)):
        return None
    parts = _posix(folder).lower().split("/")
    named = [remote for remote in sorted(remotes) if project_name(remote) in parts]
    return min(named, key=len) if named else next(iter(remotes)) if len(remotes) == 1 else None


def _inherit(folder: str, direct: Mapping[str, str], enclosing: Mapping[str, str]) -> str:
    if nested := _NESTED.match(_posix(folder)):
        main = folder[: nested.end(1)]
        siblings = {project for other, project in direct.items() if other.startswith(folder[: nested.end(1) + 2])}
        return direct.get(main) or enclosing.get(folder) or (siblings.pop() if len(siblings) == 1 else main)
    if folder in enclosing:
        return enclosing[folder]
    for above in ancestors(folder)[1:]:
        if above in direct and project_name(direct[above]).lower() == project_name(above).lower():
            return direct[above]
    return folder
