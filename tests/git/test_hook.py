import sys

import pytest

from backlore.warehouse.connection import turn
from tests.git.support import EXPLAINED, by_hash, commit, script
from tests.support import Machine, eventually

EARLIER_HOOKS = {
    "shell": "#!/usr/bin/env bash\ntouch ran\nexit 0",
    "python": f"#!{sys.executable}\nopen('ran', 'w')\n",
}


@pytest.mark.parametrize("kind", EARLIER_HOOKS)
def test_the_hook_joins_an_earlier_one_and_leaves_it_as_it_was(tmp_path, kind):
    machine = Machine(tmp_path / "it's $here")
    shop = machine.repository("shop")
    commit(machine, shop, "Start", {"a.py": ""})
    machine.git(shop, "config", "core.hooksPath", machine.work / "hooks")
    hook = script(machine.work / "hooks/post-commit", EARLIER_HOOKS[kind])
    machine.git(shop, "worktree", "add", "-q", tree := machine.work / "tree")

    assert machine.json("git-hook", cwd=tree) == {"hook": str(hook), "installed": True, "changed": True}
    assert not machine.json("git-hook", cwd=shop)["changed"]
    with turn(machine.store):  # the commit ends although the store is busy
        made = commit(machine, tree, EXPLAINED, {"a.py": "a"}, 1)
    assert (tree / "ran").exists()
    eventually(lambda: made in by_hash(machine) and not machine.processes())

    assert machine.json("git-hook", "--remove", cwd=shop)["changed"]
    assert [(each, each.read_text()) for each in hook.parent.iterdir()] == [(hook, EARLIER_HOOKS[kind])]
    assert hook.stat().st_mode & 0o777 == 0o755


def test_the_setting_installs_it_once_and_never_among_tracked_files(machine):
    shop, tracked = machine.repository("shop"), machine.repository("tracked")
    commit(machine, tracked, "Start", {"hooks/pre-push": ""})
    machine.git(tracked, "config", "core.hooksPath", "hooks")
    hook = shop / ".git/hooks/post-commit"
    machine.run("ingest", "log", cwd=shop)
    assert not hook.exists()

    machine.configure("auto_git_hook = true")
    machine.run("process-session", "--file", machine.transcript("one", cwd=shop))
    assert hook.exists()
    machine.run("git-hook", "--remove", cwd=shop)
    machine.run("backfill", "--repo", tracked)
    assert not hook.exists()
    assert not machine.git(tracked, "status", "--porcelain")

    hook.symlink_to(script(machine.work / "shared", "#!/bin/sh\n"))
    assert "Add this line" in machine.run("git-hook", cwd=shop, code=1).stderr
    assert hook.read_text() == "#!/bin/sh\n"
