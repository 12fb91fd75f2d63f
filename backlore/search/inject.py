"""`inject-context`"""

from __future__ import annotations

import os

from backlore.home import Home
from backlore.search.scope import Filters
from backlore.search.service import Search

OPTIONS = {
    "QUERY": ("query", str, ""),
    "--space": ("space", str, "Only this space, whatever the project."),
}


def run(home: Home, query: tuple[str, ...] = (), space: str | None = None) -> None:
    """Print what earlier sessions know about QUERY."""
    search = Search(home, os.getcwd())
    for memory in search.recall(" ".join(query), search.scopes(space), Filters(), 5):
        print(memory["id"], memory["summary"], *(each["text"] for each in memory["passages"][:2]), sep="\n")
