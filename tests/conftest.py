import pytest

from backlore.clients.registry import CLIENTS
from tests.support import Machine

_CLIENT_VARIABLES = {
    "BACKLORE_HOME",
    "XDG_CONFIG_HOME",
    *(name for each in CLIENTS.values() for name in each.variables),
}


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def _no_real_home(tmp_path_factory):
    """Code that a test or a shared fixture calls in its own process must not find this machine's clients either."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("nobody")))
        for name in _CLIENT_VARIABLES:
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
