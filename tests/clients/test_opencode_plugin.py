"""Drives the installed plugin with Node, through the part of OpenCode's API that it uses."""

import json
import shutil
import subprocess

import pytest

from backlore.clients import integrations
from tests.clients.sessions import opencode_database, opencode_export
from tests.support import VALUABLE, eventually

NODE = shutil.which("node")
pytestmark = pytest.mark.skipif(not NODE, reason="Node is not installed")

HOST = """
import * as exported from "./plugin.mjs";
const [plugin, ...others] = Object.values(exported);
const hooks = await plugin({ directory: process.cwd(), project: { id: "p" } });
await hooks.event({ event: { type: "session.created", properties: { info: { id: "ses_sub", parentID: "ses_a" } } } });
const results = [others.length];
for (const sessionID of ["ses_a", "ses_sub"]) {
  const parts = [{ id: "prt_1", type: "text", text: "How do deploys reach the canary cluster?" }];
  await hooks["chat.message"]({ sessionID }, { message: { id: "msg_1" }, parts });
  results.push(parts.slice(1));
}
await hooks.dispose();
console.log(JSON.stringify(results));
"""


def test_it_adds_context_to_a_persons_prompt_and_captures_only_that_session(machine):
    machine.run("store", "Deploys go through the canary cluster first, never straight to production.")
    for session in "ab":
        opencode_database(machine.home, opencode_export(session, VALUABLE))
    integrations.setup(machine.store, ["opencode"])
    shutil.copy(machine.home / ".config/opencode/plugins/backlore.js", machine.work / "plugin.mjs")
    (machine.work / "host.mjs").write_text(HOST)
    done = subprocess.run([NODE, "host.mjs"], cwd=machine.work, env=machine.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    other_exports, [added], for_the_subagent = json.loads(done.stdout)
    assert added["synthetic"] and added["id"] > "prt_1" and "never straight" in added["text"]
    assert not other_exports and not for_the_subagent
    eventually(lambda: not machine.processes())
    assert machine.query("SELECT native_id FROM sessions") == [{"native_id": "ses_a"}]
