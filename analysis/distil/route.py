"""Which model the user chose."""

from dataclasses import dataclass

from backlore.analysis.distil.models import Command, Model


@dataclass(frozen=True)
class Route:
    """One of `client`, `url` and `command`. `model` goes with the first two."""

    client: str | None = None
    url: str | None = None
    model: str | None = None
    command: str | None = None

    def __str__(self) -> str:
        return self.client or self.url or f"`{self.command}`"

    def fault(self) -> str | None:
        if sum(map(bool, (self.client, self.url, self.command))) != 1:
            return "give one of --with CLIENT, --url URL --model NAME, and --command CMD"
        return "--url needs --model" if self.url and not self.model else None

    def connect(self) -> Model:
        if self.url and self.model:
            from backlore.analysis.distil.endpoint import Endpoint

            return Endpoint(self.url, self.model)
        return Command(self.command or "")
