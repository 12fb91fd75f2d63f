"""Finds the one line of a failed call's output that tells the cause."""

import re
from functools import lru_cache

import re2

_PREFIX = r"^\W*(?:[\w@/:.-]+:? ){0,2}\W?"  # what a task runner puts before a line
_NEVER = (
    # What a client or a shell puts around the output.
    r"^(?:Exit [Cc]ode|Command exited|Command: |Directory: |Output:$|Process Group|Signal: |Background PIDs|[$>+] )",
    r"\((?:none|empty|no output)\)$|^Total output lines",
    rf"{_PREFIX}(?i:warn(?:ing)?|hint|note|help|debug|info)(?::| -|\])|^\W*(?:WARN|DEBUG|INFO)\b",
    # Summaries, which say that something failed and not why.
    r"(?i:exit(?:ed)? (?:with )?(?:non-zero )?(?:exit )?(?:code|status):? \(?\d+\)?\W*$|exited \(\d+\))",
    r"(?i:task failed|run failed|could not compile|aborting due to|test failed, to rerun|failed to push some refs)",
    r"(?i:ELIFECYCLE|a complete log of|some (?:errors|warnings) were emitted|\*\*\* \[|found \d+ errors?\b)",
    r"^npm (?:ERR!|error) (?:code|path|errno|command|Lifecycle)",
    # Tests that passed, whatever their names say.
    r"^\W*(?:\(pass\)|[✓✔]|ok |PASS|SUCCESS)",
)
# These are causes even where they look like source code.
_CERTAIN = (
    r"^(?:E +|Uncaught |Caused by: )?[\w.$]*(?:[a-zA-Z](?:Error|Exception)|Error \[\w+\])(?: ?\[\w+\])?: \S",
    r"^(?:\(eval\)|(?:/\S*/)?(?:ba|z|da)?sh):(?:\w+:)?(?:\d+:| line \d+:| \d+:)? \S",
    r"^\S+(?::\d+(?::\d+)?|\(\d+,\d+\))(?::| -)? (?:fatal )?error\b|^\S+\.go:\d+:\d+: \S",
)
_SOURCE_CODE = (
    r"^\S+[:-]\d+[:-](?:[^\d\s]|\s{2})|^\d+(?:[:-]\s*[^\d\s]|[:-]\s{2}| *[|│→]|\t| +\d+ +│)",
    r"^(?://|/\*|\* |#|\||│|[+-](?:\s{2}|\t|[^\s-])|at |\"\w+\": )|[{(\[;,]$",
    r"^(?:raise|throw|return|except|catch|if|const|let|def|assert|expect|import|from|print|echo)\b",
)
# From the most telling kind of line to the least.
_LIKELY = (
    (
        rf"{_PREFIX}[\w.$]*[a-zA-Z](?:Error|Exception)(?: ?\[\w+\])?: \S",
        r"(?:^|[\s:])error(?:\[[\w/-]+\]| [A-Z]{1,4}\d+): |panicked at|^panic: ",
    ),
    (
        rf"{_PREFIX}(?:(?:error|Error|fatal|Fatal)(?::| -) +\S|(?:ERROR|FATAL)\b\W+\w)",
        r"^(?:CONFLICT \(|! \[(?:remote )?rejected\]|GraphQL: |HTTP [45]\d\d: |gh: |curl: \(\d+\))",
        r"level=(?:error|fatal)",
    ),
    (
        r"(?i:command not found|no such file|permission denied|operation not permitted|connection refused|timed out)",
        r"(?i:\b(?:unknown|unrecognized|invalid|illegal|unexpected) (?:json )?(?:flag|option|argument|command|field))",
        r"\bE[A-Z]{4,}: |is not recognized as|^(?:npm (?:ERR!|error)|ERR_\w+) +\S",
        r"^[a-z][\w.-]+: [^{]*: [^\s{]",  # the Unix form, in any language: `ls: a.txt: reason`
    ),
    (
        r"^\W*(?:FAIL(?:ED)?:? +\S|\(?fail\) |[×✖✗✘❌] +\S+ \w)|^test .* FAILED$",
        r"^\d+:\d+ +error +\S|^(?:\S+:\d+:\d+: )?[A-Z]{1,4}\d{3,4} \S|^Diff in \S+:\d+",
    ),
    (
        r"(?i:not found|\bcannot |\bcan't |could not|couldn't|unable to|failed to|does not exist|already exists)",
        r"(?i:is required|not (?:installed|supported|allowed|logged)|\bis still |^no \w+ .*(?:found|reported))",
        r"(?i:would reformat|would be reformatted|code style issues|did not match any|are ignored by)",
    ),
)
_IS_NEVER, _IS_CERTAIN, _IS_SOURCE_CODE = range(3)
_SAYS_NOTHING = 3 + len(_LIKELY)
_OPTIONS = re2.Options()
_OPTIONS.max_mem = 64 << 20  # with the default, RE2 keeps building its automaton again
_RULES = re2.Set.SearchSet(_OPTIONS)
for _patterns in (_NEVER, _CERTAIN, _SOURCE_CODE, *_LIKELY):
    _RULES.Add("|".join(_patterns))
_RULES.Compile()

_COLOUR = re.compile(r"\x1b\[[0-9;?]*+[ -/]*+[@-~]")
_FRAME = re.compile(r"</?(?:tool_use_error|error|untrusted_context)>")
_NUMBERED_CAUSE = re.compile(r"Error: *\r?\n +0: ")  # Rust's error reports
_SEVERAL_COMMANDS = re.compile(r"[;|\n]|&&")
_TEST_COUNTS = re.compile(r"\n \d+ fail\n")
_THROWN = re.compile(r"^(?:error|\w*Error): ", re.MULTILINE)
_SCANNED_CHARACTERS = 8000  # at each end
_MAX_LINE = 2000


def failure_line(output: str, command: str | None = "") -> str | None:
    """None where no line tells a cause, as when grep finds nothing. A tool that is no shell has no command."""
    if "PRIVATE KEY-----" in output or "</private>" in output:
        return None  # one line of these could not be recognised as a secret
    lines = _lines(_without_passed_tests(output))
    printed: list[tuple[int, int]] = []  # the kind and the number of each line that is the command's own
    for number, line in enumerate(lines):
        if (kind := _kind(line)) != _IS_NEVER:
            printed.append((kind, number))
            if kind == _IS_CERTAIN or command is None:
                break
    if not printed:
        return None
    if command is None:
        return lines[printed[0][1]]  # a tool's own message starts with the cause
    kind, best = min(printed, key=lambda each: _SAYS_NOTHING if each[0] == _IS_SOURCE_CODE else each[0])
    # The only line of a single command is its complaint, whatever the words.
    if kind == _IS_SOURCE_CODE or (kind == _SAYS_NOTHING and (len(printed) > 1 or _SEVERAL_COMMANDS.search(command))):
        return None
    following = lines[best + 1] if lines[best].endswith(":") and best + 1 < len(lines) else ""
    return f"{lines[best]} {following}" if following and _kind(following) > _IS_SOURCE_CODE else lines[best]


def _without_passed_tests(output: str) -> str:
    """Bun also prints the errors that passing tests log. A failure's own comes just before its `(fail)` line."""
    counts = _TEST_COUNTS.search(output)
    if not (counts or "bun test v" in output):
        return output
    if (failed := output.find("\n(fail) ")) < 0:
        unhandled = output.find("# Unhandled error")
        return output[unhandled:] if unhandled >= 0 else output[counts.end() :] if counts else output[-_MAX_LINE:]
    thrown = [found.start() for found in _THROWN.finditer(output, max(failed - _MAX_LINE, 0), failed)]
    return output[thrown[-1] if thrown else failed : failed] + "\n" + output[failed + 1 :].partition("\n")[0]


@lru_cache(maxsize=4096)  # a command that is tried again prints much the same
def _kind(line: str) -> int:
    return int(min(_RULES.Match(line.encode(errors="replace")) or [_SAYS_NOTHING]))


def _lines(output: str) -> list[str]:
    if len(output) > 2 * _SCANNED_CHARACTERS:
        # Whole lines only: a secret that is cut in two would no longer be recognised.
        start, end = output[:_SCANNED_CHARACTERS], output[-_SCANNED_CHARACTERS:]
        output = start.rpartition("\n")[0] + "\n" + end.partition("\n")[2]
    output = _NUMBERED_CAUSE.sub("Error: ", _FRAME.sub("", _COLOUR.sub("", output)))
    return [line for line in map(str.strip, output.splitlines()) if 3 < len(line) < _MAX_LINE]
