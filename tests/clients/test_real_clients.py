"""The real clients, against a mock model. It runs when BACKLORE_TEST_CLIENTS names a folder that has them in its
node_modules; see docs/clients.md."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from backlore.files import read_text
from tests.clients.mock_model import MockModel
from tests.support import VALUABLE, Machine, eventually

INSTALLS = os.environ.get("BACKLORE_TEST_CLIENTS")
pytestmark = pytest.mark.skipif(not INSTALLS, reason="set BACKLORE_TEST_CLIENTS to run the real clients")

FACT = "30 second leeway"
QUESTION = "Tokens are rejected again because of clock skew. Which leeway does verify_token validate with?"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def claude_code(home, url):
    """Each of these points a client at the mock. It gives the command, the environment, the shell tool with its
    argument, and the name of Backlore's search tool."""
    write(
        home / ".claude/settings.json", {"permissions": {"allow": ["Bash", "mcp__backlore"], "defaultMode": "default"}}
    )
    processor = "x64" if platform.machine() == "x86_64" else "arm64"
    env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    command = [f"@anthropic-ai/claude-code-{sys.platform}-{processor}/claude", "-p"]
    return command, env, ("Bash", "command"), "mcp__backlore__search"


def codex(home, url):
    write(
        home / ".codex/config.toml",
        'model = "gpt-5.5"\nmodel_provider = "mock"\napproval_policy = "never"\nsandbox_mode = "danger-full-access"\n'
        "mcp_optional_startup_grace_ms = 30000\n"  # the mock calls the tool at once, and a server needs a second
        "[features]\nplugins = false\ndaemon_auto_start = false\n[analytics]\nenabled = false\n"
        f'[model_providers.mock]\nname = "mock"\nbase_url = "{url}/v1"\nenv_key = "MOCK_KEY"\nwire_api = "responses"\n',
    )
    command = [".bin/codex", "exec", "--dangerously-bypass-hook-trust"]
    return command, {"MOCK_KEY": "dummy"}, ("exec_command", "cmd"), "mcp__backlore.search"


def gemini(home, url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "tools": {"useRipgrep": False},
    }
    write(home / ".gemini/settings.json", "// The user's own comment.\n" + json.dumps(settings, indent=2))
    env = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy"}
    env |= {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}
    command = [".bin/gemini", "-m", "gemini-2.5-pro", "--yolo", "-p"]
    return command, env, ("run_shell_command", "command"), "mcp_backlore_search"


def pi(home, url):
    provider = {"baseUrl": url, "api": "anthropic-messages", "apiKey": "dummy", "models": [{"id": "m1"}]}
    write(home / ".pi/agent/models.json", {"providers": {"mock": provider}})
    command = [".bin/pi", "--provider", "mock", "--model", "m1", "-p"]
    return command, {"PI_OFFLINE": "1"}, ("bash", "command"), "mcp__backlore__search"


@pytest.fixture
def machine():
    # Codex refuses a home in the system's temporary folder.
    with tempfile.TemporaryDirectory(prefix="backlore test ", dir="/var/tmp") as folder:
        yield Machine(folder)


@pytest.fixture
def model():
    with MockModel() as model:
        yield model
        model.shutdown()


@pytest.mark.parametrize("client", [claude_code, codex, gemini, pi])
def test_a_fact_from_one_session_reaches_the_next(machine, model, client):
    (program, *arguments), env, (shell, parameter), search = client(machine.home, model.url)
    project = machine.repository("shop", "git@example.com:acme/shop.git")
    env = machine.env | env | {"PATH": f"{Path(shutil.which('node')).parent}:/usr/bin:/bin"}
    name = client.__name__.replace("_", "-")
    [report] = machine.data("integrations", "ai-cli", "setup", "--client", name)
    assert report["state"] == "installed"

    def session(prompt, *script):
        """The requests that the model got, once the client and the capture worker have gone."""
        model.script, model.requests = list(script), []
        command = [Path(INSTALLS).resolve() / "node_modules" / program, *arguments, prompt]
        done = subprocess.run(
            command, cwd=project, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0 and not model.script, done.stdout + done.stderr
        eventually(lambda: not machine.processes())
        assert not read_text(machine.store.path("logs", "hooks-error.log"))
        return model.requests

    first = session(" ".join(VALUABLE[::2]), (shell, {parameter: "echo checked"}), " ".join(VALUABLE[1::2]))
    assert FACT not in first[0]
    [memory] = machine.data("recent", cwd=project)
    assert memory["stored"] and [call["command"] for call in memory["activity"]] == ["echo checked"]

    second = session(QUESTION, "I will look into it.")
    assert FACT in "".join(re.findall(r"backlore-memory(.*?)/backlore-memory", second[0]))
    said = machine.query(f"SELECT text FROM messages WHERE session_id != '{memory['id']}' ORDER BY turn")
    assert [row["text"] for row in said] == [QUESTION, "I will look into it."]

    third = session("Search the memory.", (search, {"query": "clock skew"}), "Found it.")
    assert memory["id"] in third[-1].partition("Recalled records")[2][:500]

    assert machine.json("backfill")["stored"] == 0
    assert machine.query(f"SELECT DISTINCT id FROM events WHERE text LIKE '%{FACT}%'") == [{"id": memory["id"]}]
