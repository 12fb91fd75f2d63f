"""Reduces a tool call to its short record: what it did, to which file, and how it ended."""

import re
from typing import Any

import msgspec

from backlore.clients.lines import decode
from backlore.model.records import Action
from backlore.projects.repository import normalise_remote

_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("write", "write_file", "create_file"), "write"),
    **dict.fromkeys(("edit", "multiedit", "notebookedit", "replace", "apply_patch"), "edit"),
    **dict.fromkeys(("read", "read_file", "view_image"), "read"),
    **dict.fromkeys(("bash", "shell", "shell_command", "exec_command", "run_shell_command", "powershell"), "command"),
}
_EXIT_CODE = re.compile(r'(?:[Ee]xit[ _][Cc]ode"?:? ?|exited with code )(-?\d{1,4})\b')
_COMMIT = re.compile(r"\[[^\s\[\]]{1,200}(?: HEAD| \(root-commit\))? ([0-9a-f]{7,40})\] ")
_PUSHED_TO = re.compile(r"^To (\S{5,300})\s*$|^origin\t(\S{5,300}) \(|^(https://\S{5,300})/pull/\d+\s*$", re.MULTILINE)
_ELSEWHERE = re.compile(r"\b(?:cd|-C) +[\"']?([^\s\"';&]+)|--repo\b| -R ")
# From the most telling kind of line to the least.
_ERROR_LINES = [
    re.compile(pattern)
    for pattern in (
        r"[a-z](?:Error|Exception)(?:\[\w{1,40}\])?: \S|error(?:\[\w{1,9}\]| TS\d{1,6}): |panicked at|^panic: ",
        r"^\W{0,9}(?:error|Error|ERROR|fatal|FATAL)\b(?!: (?:script|command|task|could not compile)\b)",
        r"not found|No such file|[Pp]ermission denied|[Cc]annot |[Cc]ould not|refused|timed out|\bE[A-Z]{4,9}:",
        r"\bFAIL|\(fail\)|[Ff]ailed|[Ee]rror\b|ERR!",
    )
]
_HINTED_LINE = re.compile(r"rror|RROR|xception|panic|atal|ATAL|not |No such|denied|refused|timed out|ail|FAIL|ERR")
_FRAMING = (
    "Exit code", "Exit Code", "Chunk ID", "Wall time", "Process ", "Original token", "Output:", "Script ",
    "Command exited", "$ ", "> ",
)  # fmt: skip
_SCANNED_CHARACTERS = 3000
_MAX_ERROR_LINE = 2000


class Arguments(msgspec.Struct, gc=False):
    """The arguments that matter, under every client's names for them."""

    command: Any = None
    cmd: Any = None
    file_path: Any = None
    absolute_path: Any = None
    notebook_path: Any = None
    path: Any = None
    plan: Any = None
    questions: Any = None

    def shell_command(self) -> str:
        command = self.command or self.cmd
        if isinstance(command, list):
            words = [str(word) for word in command]
            return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)
        return command if isinstance(command, str) else ""

    def file(self) -> str | None:
        file = self.file_path or self.absolute_path or self.notebook_path or self.path
        return file if isinstance(file, str) else None


_ARGUMENTS = msgspec.json.Decoder(Arguments)
_ANY = msgspec.json.Decoder()


def arguments_of(data: str | msgspec.Raw) -> Arguments:
    return decode(data, _ARGUMENTS) or Arguments()


def action_of(tool: str) -> Action:
    return _ACTIONS.get(tool.rpartition("__")[2].lower(), "other")


def value_of(data: str | msgspec.Raw) -> Any:
    return decode(data, _ANY)


def text_of(content: Any) -> str:
    """The text in a string or a list of blocks, without thoughts."""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "\n".join(filter(None, (text_of(block) for block in content if not isinstance(block, list))))
    if isinstance(content, dict) and not content.get("thought") and isinstance(text := content.get("text"), str):
        return text
    return ""


def exit_code_in(output: str) -> int | None:
    found = _EXIT_CODE.search(output)
    return int(found[1]) if found else None


def telling_line(output: str) -> str | None:
    """The line of a failure that says most about its cause."""
    if len(output) <= 2 * _SCANNED_CHARACTERS:
        lines = output.splitlines()
    else:
        # Whole lines only: a secret that is cut in two would no longer be recognised.
        lines = output[:_SCANNED_CHARACTERS].splitlines()[:-1] + output[-_SCANNED_CHARACTERS:].splitlines()[1:]
    if "PRIVATE KEY" in output or "<private>" in output:
        return None
    lines = [
        line for line in map(str.strip, lines) if 3 < len(line) < _MAX_ERROR_LINE and not line.startswith(_FRAMING)
    ]
    hinted = list(filter(_HINTED_LINE.search, lines))
    best = next((line for pattern in _ERROR_LINES for line in hinted if pattern.search(line)), None)
    if best is None and len(lines) == 1:
        best = lines[0]
    return best and best.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")


def speaks_of_repository(command: str) -> bool:
    """Whether a successful command's output is worth decoding."""
    return (
        "git" in command and any(verb in command for verb in ("commit", "push", "remote", "cherry-pick", "revert"))
    ) or ("gh pr create" in command)


def commits_in(output: str) -> str | None:
    return " ".join(dict.fromkeys(_COMMIT.findall(output))) or None


def remotes_in(command: str, output: str, cwd: str | None) -> list[str]:
    """The remotes that a command run in the session's own folder printed."""
    if any(found[1] != cwd for found in _ELSEWHERE.finditer(command)):
        return []
    return [remote for found in _PUSHED_TO.findall(output) if (remote := normalise_remote("".join(found)))]
