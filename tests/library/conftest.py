import pytest

from tests.library.support import QuickMachine


@pytest.fixture
def machine(tmp_path):
    return QuickMachine(tmp_path)
