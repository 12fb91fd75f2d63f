"""Separates what a person or a model said from what a client or a hook wrapped around it."""

import re

_WRAPPERS = (
    "system[-_](?:reminder|instructions?)|task-notification|teammate-message|agent-message|ci-monitor-event"
    "|ide_\\w{1,30}|local-command-\\w{1,20}|bash-(?:input|stdout|stderr)|command-(?:message|name|contents)"
    "|[\\w-]{1,30}-hook|hook_context|session_context|state_snapshot|loaded_context|environment_context"
    "|user_instructions|user_shell_command|turn_aborted|subagent_notification|recommended_plugins|heartbeat"
    "|codex_internal_context|oai-mem-citation|in-app-browser-context|persisted-output|EXTREMELY_IMPORTANT"
    "|skill(?= name=|>\\n)|file(?= name=)|context(?= ref=)|image(?= name=)"
    # Memory tools, this one included, all name their wrapper for what it holds.
    "|[\\w-]{0,30}(?:memor(?:y|ies|ix)[-_]|[-_]memor(?:y|ies)|mem[-_]context|deja-recall|trix-context)[\\w-]{0,30}"
)
_OPENING = re.compile(rf"<({_WRAPPERS})(?:\s[^<>]{{0,2000}})?>")
_MACHINE_OPENINGS = (
    "[Request interrupted by user",
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
    "Base directory for this skill:",
    "Stop hook feedback:",
    "Full transcript available at:",
    "Read the output file to retrieve the result:",
    "Another Claude session sent a message:",
    "Tool loaded.",
    "# AGENTS.md instructions",
    "I ran the following shell command",
    "This is the Gemini CLI. We are setting up the context",
    "System: Please continue.",
    "Another language model started to solve",
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of unified exec",
)
_REFERENCED_FILES = "--- Content from referenced files ---"
_REQUEST_AFTER_CONTEXT = "## My request for Codex:"
_PLAN_OPENING = re.compile(r"(?:please )?implement (?:the following|this) plan:\s*", re.IGNORECASE)
_PLAN_ENDING = "If you need specific details from before exiting plan mode"


def unwrapped(text: str) -> str:
    """The text without wrapped spans. A tag that is never closed is somebody's words, and stays."""
    if "<" not in text:
        return text.strip()
    kept, position, never_closed = [], 0, set()
    for opening in _OPENING.finditer(text):
        closing = f"</{opening[1]}>"
        if opening.start() < position or closing in never_closed:
            continue
        if (end := text.find(closing, opening.end())) >= 0:
            kept.append(text[position : opening.start()])
            position = end + len(closing)
        else:
            never_closed.add(closing)
            if len(never_closed) > 100:
                break
    return "".join([*kept, text[position:]]).strip()


def spoken(text: str) -> str:
    """What the person typed in a user message; empty when the client wrote all of it."""
    if text.lstrip().startswith(("<command-name>", "<command-message>")):
        arguments = between(text, "<command-args>", "</command-args>")
        return f"{between(text, '<command-name>', '</command-name>')} {arguments}".strip() if arguments else ""
    text = unwrapped(text.partition(_REFERENCED_FILES)[0]).rpartition(_REQUEST_AFTER_CONTEXT)[2].strip()
    return "" if text.startswith(_MACHINE_OPENINGS) else text


def handed_over_plan(text: str) -> str | None:
    """The plan in a prompt that a client wrote to start its implementation."""
    opening = _PLAN_OPENING.match(text)
    return text[opening.end() :].partition(_PLAN_ENDING)[0].strip() if opening else None


def between(text: str, opening: str, closing: str) -> str:
    return text.partition(opening)[2].partition(closing)[0].strip()
