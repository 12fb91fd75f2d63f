"""The post-commit hook: one marked line, which starts `ingest log` in the background."""

import os
import re
import shlex
import sys
from pathlib import Path

from backlore.errors import BackloreError
from backlore.files import write_atomically
from backlore.git.program import git
from backlore.home import Home
from backlore.logs import ACTIVITY, log
from backlore.projects.repository import Repository
from backlore.settings import Settings

_MARK = b" # added by: backlore git-hook\n"
_SHEBANG = b"#!/bin/sh\n"
_CALL_EARLIER = b'[ ! -x "$0.before-backlore" ] || exec "$0.before-backlore" "$@"' + _MARK
_SHELL_SCRIPT = re.compile(rb"#![^\n]*[/ ](?:ba|da|k|z)?sh(?: [^\n]*)?\n")
# Left in the git folder, so that `auto_git_hook` does not bring back a hook that someone removed.
_SETTLED = "backlore-hook-settled"


def hook_path(repository: Repository) -> Path:
    """Git knows about `core.hooksPath` and worktrees."""
    folder = os.fsdecode(git(repository, "rev-parse", "--git-path", "hooks").removesuffix(b"\n"))
    return Path(os.path.normpath(os.path.join(repository.root, folder, "post-commit")))


def install(home: Home, repository: Repository) -> bool:
    """Whether anything changed. The line goes first in a shell script, which may end with `exit` or `exec`.
    Any other hook is moved aside and called from ours."""
    path, line = hook_path(repository), _line(home)
    if path.parent.exists() and not path.parent.is_dir():
        raise BackloreError(f"hooks are switched off here: core.hooksPath is {path.parent}")
    text = path.read_bytes() if path.is_file() else b""
    Path(repository.common_folder, _SETTLED).touch()
    if line in text:
        return False
    if path.is_symlink():
        raise BackloreError(f"{path} is a link to a script that others may use. Add this line to it: {line.decode()}")
    if text and os.access(path, os.X_OK) and (shebang := _SHELL_SCRIPT.match(text)):
        rest = _without_ours(text[shebang.end() :]) + _CALL_EARLIER * (_CALL_EARLIER in text)
        _write(path, shebang[0] + line + rest, path.stat().st_mode)
    elif text:
        if _earlier(path).exists():
            raise BackloreError(f"{_earlier(path)} is in the way; merge it into {path} or delete it")
        path.rename(_earlier(path))
        _write(path, _SHEBANG + line + _CALL_EARLIER)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        _write(path, _SHEBANG + line)
    return True


def remove(repository: Repository) -> bool:
    """Whether there was a hook of ours. What was there before it is as it was."""
    path = hook_path(repository)
    Path(repository.common_folder, _SETTLED).touch()
    if not path.is_file() or _MARK not in (text := path.read_bytes()):
        return False
    if (rest := _without_ours(text)) != _SHEBANG:
        _write(
            path.resolve(), rest + _CALL_EARLIER.replace(_MARK, b"\n") * (_CALL_EARLIER in text), path.stat().st_mode
        )
    elif _earlier(path).exists():
        _earlier(path).replace(path)
    else:
        path.unlink()
    return True


def install_on_first_use(home: Home, settings: Settings, repository: Repository) -> None:
    """Leaves alone a hook that is under version control or that other repositories share. A fault is only logged."""
    if not settings.auto_git_hook or os.path.exists(os.path.join(repository.common_folder, _SETTLED)):
        return
    try:
        path = hook_path(repository).resolve()
        if path.is_relative_to(repository.common_folder) or (
            path.is_relative_to(os.path.realpath(repository.root))
            and not git(repository, "ls-files", "--", f":(literal){path.parent}")
        ):
            install(home, repository)
    except (BackloreError, OSError) as error:
        log(home, ACTIVITY, f"no git hook was installed in {repository.root}: {error}")


def _line(home: Home) -> bytes:
    """A rebase calls the hook for each of its steps, whose commits may not last."""
    command = shlex.join([sys.executable, "-P", "-m", "backlore", "--home", home.folder, "ingest", "log"])
    if "\n" in command:
        raise BackloreError("a hook cannot name a store whose path has a line break")
    rebasing = '[ -d "$(git rev-parse --git-path rebase-merge)" ]'
    return os.fsencode(f"({rebasing} || exec nice {command}) </dev/null >/dev/null 2>&1 &") + _MARK


def _without_ours(text: bytes) -> bytes:
    return b"".join(line for line in text.splitlines(keepends=True) if not line.endswith(_MARK))


def _earlier(path: Path) -> Path:
    return path.with_suffix(".before-backlore")


def _write(path: Path, text: bytes, mode: int = 0o755) -> None:
    write_atomically(str(path), text)
    path.chmod(mode & 0o777)
