"""The light core: readers, the warehouse, the search index and the command line."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from backlore.analysis.api import Backlore, Tuning

__all__ = ["Backlore", "Tuning"]


def __getattr__(name: str) -> object:
    """The API loads polars, which the hooks cannot wait for, so it is imported on first use."""
    if name not in __all__:
        raise AttributeError(f"module 'backlore' has no attribute '{name}'")
    from backlore.analysis import api

    return getattr(api, name)
