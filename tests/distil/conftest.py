import pytest

from tests.distil.model import ModelServer
from tests.library.support import QuickMachine


@pytest.fixture
def machine(tmp_path):
    return QuickMachine(tmp_path)


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server
        server.shutdown()
