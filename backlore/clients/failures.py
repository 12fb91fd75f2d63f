"""Finds the one line of a failed call's output that tells the cause."""

import re

import re2

# From the most telling kind of line to the least. They run on RE2, in one pass over a line.
_CAUSES = (
    # An exception, a compiler's diagnostic, a panic, or the shell's own complaint.
    r"^\W{0,9}(?:E +|Uncaught |Caused by: |[\w@/:-]{1,60}: )?[\w.$]*[a-zA-Z](?:Error|Exception)(?: ?\[\w{1,40}\])?: \S"
    r"|(?:^|[\s:])error(?:\[[\w/-]{1,40}\]| [A-Z]{1,4}\d{1,6}): |:\d+(?::\d+)?: (?:fatal )?error: |panicked at|^panic: "
    r"|^(?:\(eval\)|(?:/\S*/)?(?:ba|z|da)?sh):(?:\d+:| line \d+:| \d+:)? \S|^\S+\.go:\d+:\d+: \S",
    r"^\W{0,9}(?:[\w@/:.-]{1,60}:? )?\W?(?:(?:error|Error|fatal|Fatal)(?::| -) +\S|(?:ERROR|FATAL)\b\W+\w)"
    r"|^(?:CONFLICT \(|! \[(?:remote )?rejected\]|GraphQL: |HTTP [45]\d\d: |gh: |curl: \(\d+\))|level=(?:error|fatal)",
    r"(?i:command not found|no such file|permission denied|operation not permitted|connection refused|timed out"
    r"|\b(?:unknown|unrecognized|invalid|illegal|unexpected) (?:json )?(?:flag|option|argument|command|field))"
    r"|\bE[A-Z]{4,9}: |is not recognized as|^(?:npm (?:ERR!|error)|ERR_\w+) +\S|^[a-z][\w.-]{1,30}: .*: \S",
    r"^\W{0,9}(?:FAIL(?:ED)?:? +\S|\(?fail\) |[×✖✗✘] +\S)|^test .* FAILED$|^\d+:\d+ +error +\S",
    r"(?i:not found|\bcannot |\bcan't |could not|couldn't|unable to|failed to|does not exist|already exists|is required"
    r"|not (?:installed|supported|allowed|logged)|\bis still |^no \w+ .*(?:found|reported)|would reformat)",
)
_NO_CAUSE = (
    # What a client, a shell or a task runner puts around the output.
    r"^(?:Exit [Cc]ode|Command exited|Command: |Directory: |Output:$|Process Group|Signal: |Background PIDs|[$>+] )"
    r"|\((?:none|empty)\)$|^(?:Warning: truncated|Total output lines)"
    r"|^\W{0,9}(?:[\w@/:.-]{1,60}:? )?\W?(?i:warn(?:ing)?|hint|note|help|debug|info)\b"
    # Summaries, which say that something failed and not why.
    r"|(?i:exit(?:ed)? (?:with )?(?:non-zero )?(?:exit )?(?:code|status):? \(?\d+\)?\W*$|exited \(\d+\)"
    r"|task failed|run failed|could not compile|aborting due to|test failed, to rerun|failed to push some refs"
    r"|ELIFECYCLE|a complete log of|some errors were emitted|\*\*\* \["
    r"|^npm (?:err!|error) (?:code|path|errno|command|lifecycle)|waiting for other jobs)"
    # Source code, as grep, diff and test runners quote it.
    r"|^(?:\S+[:-])?\d+(?:[:-]\s*[^\d\s]|[:-]\s{2}| *[|│→]|\t)"
    r"|^(?://|/\*|\* |#|\||│|[+-](?:\s{2}|\t|[^\s-])|at |\"\w+\": )|[{(\[;,]$"
    r"|^(?:raise|throw|return|except|catch|if|const|let|def|assert|expect|import|from|print|echo)\b"
    r"|^\W{0,3}(?:\(pass\)|[✓✔]|ok |PASS|SUCCESS)"
)
_RULES = re2.Set.SearchSet()
for _pattern in (_NO_CAUSE, *_CAUSES):
    _RULES.Add(_pattern)
_RULES.Compile()

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")
_FRAME = re.compile(r"</?(?:tool_use_error|error|untrusted_context)>")
_SCANNED_CHARACTERS = 8000  # at each end
_MAX_LINE = 2000
_FEW_LINES = 2


def failure_line(output: str, *, is_command: bool = True) -> str | None:
    """None where no line tells a cause, as when grep finds nothing."""
    if "PRIVATE KEY-----" in output or "</private>" in output:
        return None  # one line of these could not be recognised as a secret
    lines = _lines(output)
    best, best_rank = None, len(_CAUSES) + 1
    plain = []
    for number, line in enumerate(lines):
        rank = min(_RULES.Match(line.encode(errors="replace")) or [len(_CAUSES) + 1])
        if rank > 0:
            plain.append(line)
        if not is_command and plain:
            return line  # a tool's own message starts with the cause
        if 0 < rank < best_rank:
            best, best_rank = number, rank
            if rank == 1:
                break
    if best is None:
        is_short = sum(not line.startswith(("$ ", "> ")) for line in lines) <= _FEW_LINES
        return plain[0] if is_short and len(plain) == 1 and " " in plain[0] else None
    # A line such as "Error: the merge stopped:" or Rust's "panicked at a.rs:1:1:" goes on in the next.
    return " ".join(lines[best : best + 2]) if lines[best].endswith(":") else lines[best]


def _lines(output: str) -> list[str]:
    if len(output) > 2 * _SCANNED_CHARACTERS:
        # Whole lines only: a secret that is cut in two would no longer be recognised.
        start, end = output[:_SCANNED_CHARACTERS], output[-_SCANNED_CHARACTERS:]
        output = start.rpartition("\n")[0] + "\n" + end.partition("\n")[2]
    output = _FRAME.sub("", _COLOUR.sub("", output))
    return [line for line in map(str.strip, output.splitlines()) if 3 < len(line) < _MAX_LINE]
