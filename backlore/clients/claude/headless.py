"""Claude Code as a model for `distil`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from backlore.clients.headless import SYSTEM_PROMPT, Headless, Launch, Outcome, json_lines, total
from backlore.clients.loose import text_in

# Not --bare, which would pass over a subscription's login.
_ARGUMENTS = (
    "--print", "--output-format=stream-json", "--verbose", "--safe-mode", "--tools=", "--strict-mcp-config",
    "--disable-slash-commands", "--no-session-persistence", "--max-turns=2", f"--system-prompt={SYSTEM_PROMPT}",
    '--settings={"disableAllHooks": true}',
)  # fmt: skip
_VARIABLES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_MAX_RETRIES": "1",  # the run does the waiting, and says so
}
_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": ["AWS_*"],
    "CLAUDE_CODE_USE_VERTEX": ["CLOUD_ML_REGION", "GOOGLE_APPLICATION_CREDENTIALS"],
}


class HeadlessClaude(Headless):
    program = "claude"
    signs = "@"

    @contextmanager
    def launch(self, program: str, scratch: str, model: str | None) -> Iterator[Launch]:
        yield Launch([*_ARGUMENTS, *([f"--model={model}"] if model else [])], _VARIABLES)

    def outcome(self, printed: str) -> Outcome:
        for event in reversed(json_lines(printed)):
            if event.get("type") == "result":
                text, tokens = text_in(event, "result"), total(event.get("usage"), *_TOKENS)
                if event.get("is_error"):
                    return Outcome("", tokens, text or text_in(event, "errors", 0) or text_in(event, "subtype"))
                return Outcome(text, tokens)
        return Outcome()

    def login_variables(self) -> list[str]:
        clouds = [name for switch, names in _CLOUDS.items() if os.environ.get(switch) for name in names]
        return ["ANTHROPIC_*", "CLAUDE_CODE_USE_*", "CLAUDE_CODE_OAUTH_TOKEN", *clouds]
