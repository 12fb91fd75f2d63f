from tests.library.conftest import machine  # noqa: F401
