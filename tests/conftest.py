import pytest

from tests.support import Machine


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    """Code that a test calls in its own process must not find this machine's clients either."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("BACKLORE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "PI_CODING_AGENT_DIR"):
        monkeypatch.delenv(name, raising=False)
