"""Reads a repository's identity from its files. No git process runs: hooks have no time for one."""

import os
import re

from backlore.files import ancestors, read_text


class Repository:
    def __init__(self, root: str, git_folder: str) -> None:
        self.root = root
        shared = (read_text(os.path.join(git_folder, "commondir")) or ".").strip()
        self.common_folder = os.path.realpath(os.path.join(git_folder, shared))
        self.main_root = self.common_folder.removesuffix(os.sep + ".git")
        self.remote = _remote(read_text(os.path.join(self.common_folder, "config")) or "")
        self.project_id = self.remote or self.main_root


def find_repository(folder: str) -> Repository | None:
    """The repository or worktree at or above a folder."""
    for root in ancestors(folder) if os.path.isabs(folder) else ():
        marker = os.path.join(root, ".git")
        if os.path.isfile(os.path.join(marker, "HEAD")):
            return Repository(root, marker)
        if (link := read_text(marker) or "").startswith("gitdir:"):
            git_folder = os.path.join(root, link.removeprefix("gitdir:").strip())
            if os.path.isdir(git_folder):
                return Repository(root, git_folder)
    return None


def normalise_remote(url: str) -> str | None:
    """`host/owner/name` for any spelling of a remote, without user, password or port; None for a local path."""
    scheme, _, rest = url.strip().rpartition("://")
    if scheme == "file":
        return None
    authority, _, path = rest.partition("/")
    host, colon, tail = authority.rpartition("@")[2].partition(":")
    if not scheme:
        if not colon or len(host) < 2:
            return None
        path = f"{tail}/{path}"
    path = path.strip("/").removesuffix(".git")
    return f"{host}/{path}".lower() if host and path.strip("./") and "@" not in path else None


def project_name(project_id: str) -> str:
    name = project_id.replace("\\", "/").rstrip("/").rpartition("/")[2] or project_id
    return name[:15] if name.startswith("sha256:") else name


def _remote(config: str) -> str | None:
    urls: dict[str, str] = {}
    name = None
    for line in map(str.strip, config.splitlines()):
        if line.startswith("["):
            name = line.split('"')[1] if line.lower().startswith('[remote "') else None
        elif name and (found := re.match(r'(?i)url\s*=\s*"?([^"\s]+)', line)):
            urls.setdefault(name, found[1])
    return normalise_remote(urls.get("origin") or next(iter(urls.values()), ""))
