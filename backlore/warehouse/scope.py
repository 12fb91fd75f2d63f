"""A reader's scope as SQL."""

from collections.abc import Sequence

from backlore.model.scope import Scope
from backlore.warehouse.connection import literal


def within(scopes: Sequence[Scope]) -> str:
    """A condition on the view `candidates` that holds for the memories in any of the scopes."""
    places = [
        " AND ".join(
            f"{name} IS NULL" if value is None else f"{name} = {literal(value)}" for name, value in place.items()
        )
        for scope in scopes
        for place in scope.places()
    ]
    return f"({' OR '.join(place or 'true' for place in places) or 'false'})"
