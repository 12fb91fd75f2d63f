"""Answers "what mended this error?" and "how is that run here?" from what sessions really ran."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from backlore.analytics.shell import CUT, steps_of
from backlore.analytics.signatures import signature, signatures_in
from backlore.model.results import Result
from backlore.model.selection import Selection
from backlore.warehouse.connection import Connection
from backlore.warehouse.failures import CommandRuns, Fix, commands_with, fixes_of, known_signatures

_LONGEST_COMMAND = 300
_MOST_WORDS = 12
_FILLERS = frozenset("a an and can do does for here how i in is it my of on our project the this to we with".split())  # noqa: SIM905
_VAGUE = frozenset(("run", "use", "command", "all"))  # they count only when nothing else is asked for


@dataclass(frozen=True)
class PassingCommand(Result):
    command: str
    sessions: int  # in which it passed
    passed: int
    failed: int
    project: str | None
    last_seen: str
    session_id: str


def fixes_for(db: Connection, selection: Selection, text: str, limit: int) -> list[Fix]:
    """`text` is an error, a part of one, or a failed command's whole output."""
    lines, known = set(signatures_in(text)), known_signatures(db)
    asked = _words(signature(text))
    matching = (
        [each for each in known if each in lines]
        or [each for each in known if len(asked) > 0 and asked <= _words(each)]
        or [each for each in known if len(_words(each)) > 3 and any(each in line for line in lines)]
    )
    return fixes_of(db, selection, matching)[:limit]


def passing_commands(db: Connection, selection: Selection, question: str, limit: int) -> list[PassingCommand]:
    """The commands that hold the question's words, by the number of sessions in which they passed."""
    asked = [word for word in re.findall(r"\w+(?:[.:-]\w+)*", question.lower()) if word not in _FILLERS]
    stems = list(dict.fromkeys(map(_stem, [word for word in asked if word not in _VAGUE] or asked)))[:_MOST_WORDS]
    patterns = [re.compile(rf"(?<![a-z]){re.escape(stem)}") for stem in stems]
    runs: dict[tuple[str, str | None], list[CommandRuns]] = defaultdict(list)
    for line in commands_with(db, selection, stems):
        steps = steps_of(line.text)
        for step in steps:
            # A failure of a longer line may be another step's.
            if step.decides and (line.passed or len(steps) == 1) and (not step.only_looks or step.program in asked):
                runs[str(step), line.project].append(line)
    ranked = []
    for (command, project), lines in runs.items():
        # Words in quotes are a message or a search, not what the command does.
        unquoted = re.sub(r"'[^']*\s[^']*'|\"[^\"]*\s[^\"]*\"", "", command).lower()
        held = sum(bool(pattern.search(unquoted)) for pattern in patterns)
        is_whole = CUT not in command and "\n" not in command and len(command) <= _LONGEST_COMMAND
        if 2 * held > len(stems) and is_whole and any(line.passed for line in lines):
            ranked.append((held, _summed(command, project, lines)))
    ranked.sort(key=lambda each: (-each[0], -each[1].sessions, -each[1].passed, len(each[1].command), each[1].command))
    return [command for _, command in ranked[:limit]]


def _summed(command: str, project: str | None, lines: Sequence[CommandRuns]) -> PassingCommand:
    latest = max(lines, key=lambda line: (line.passed > 0, line.last_seen, line.last_session))
    return PassingCommand(
        command,
        len({session for line in lines for session in line.passed_in}),
        sum(line.passed for line in lines),
        sum(line.failed for line in lines if len(steps_of(line.text)) == 1),
        project,
        latest.last_seen,
        latest.last_session,
    )


def _words(error_signature: str) -> set[str]:
    return set(re.findall(r"\w+", error_signature))


def _stem(word: str) -> str:
    """ "tests" and "testing" both find `test`, and "migrations" finds `migrate`."""
    return re.sub(r"(?<=\w{4})(?:ions?|ing|ers?|ed|es|s|e)$", "", word)
