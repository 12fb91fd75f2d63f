"""Pi as a model for `distil`."""

from collections.abc import Iterator
from contextlib import contextmanager

from backlore.clients.headless import SYSTEM_PROMPT, Headless, Launch, Outcome, json_lines, total
from backlore.clients.loose import list_in, text_in

_ARGUMENTS = (
    "--print", "--mode", "json", "--no-session", "--no-tools", "--no-extensions", "--no-mcp", "--no-skills",
    "--no-prompt-templates", "--no-themes", "--no-context-files", "--no-approve", "--offline",
    "--system-prompt", SYSTEM_PROMPT, "--append-system-prompt", " ",  # or it appends the user's APPEND_SYSTEM.md
)  # fmt: skip


class HeadlessPi(Headless):
    program = "pi"

    @contextmanager
    def launch(self, program: str, scratch: str, model: str | None) -> Iterator[Launch]:
        yield Launch([*_ARGUMENTS, *(["--model", model] if model else [])], {})

    def outcome(self, printed: str) -> Outcome:
        ended = [event.get("message") for event in json_lines(printed) if event.get("type") == "message_end"]
        if not (replies := [each for each in ended if each and text_in(each, "role") == "assistant"]):
            return Outcome()
        text = "".join(text_in(block, "text") for block in list_in(replies[-1], "content"))
        tokens = sum(total(each.get("usage"), "input", "output", "cacheRead", "cacheWrite") for each in replies)
        return Outcome(text, tokens, text_in(replies[-1], "errorMessage"))

    def login_variables(self) -> list[str]:
        return ["PI_*", "ANTHROPIC_*", "OPENAI_*", "GEMINI_API_KEY", "OPENROUTER_API_KEY"]
