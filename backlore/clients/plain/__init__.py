"""Plain chat logs, from no client in particular."""

from __future__ import annotations

from typing import TYPE_CHECKING

from backlore.clients.contract import Client, Mark

if TYPE_CHECKING:
    from backlore.clients.draft import Draft
    from backlore.clients.lines import Transcript


class Plain(Client):
    name = "plain"
    title = "Plain log"
    marks = tuple(
        Mark(*keys.split(), weak=True)
        for keys in ("role content", "Role Content", "ROLE CONTENT", "messages", "0.role")
    )

    def read(self, transcript: Transcript) -> list[Draft]:
        from backlore.clients.plain.reader import read

        return read(transcript)
