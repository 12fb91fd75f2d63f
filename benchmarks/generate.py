"""Makes large inputs: many copies of a corpus, a long git history, many tiny transcripts, and one huge one."""

import json
import random
import re
import subprocess
import uuid
from datetime import datetime, timedelta
from pathlib import Path

_ID = re.compile(rb"-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{2}")
_ID_PREFIXES = (b"msg_", b"toolu_", b"call_", b"req_", b"resp_")
_ENDINGS = (b"tion", b"ment", b"ly", b"ts", b"es")
_WORDS = """cache retry token schema parser queue worker timeout index config session lock buffer request header upload
migration socket handler cursor module build release flag path limit batch stream plugin client server pool"""
_WORD_LIST = _WORDS.split()


def copies(corpus: Path, target: Path, times: int) -> None:
    """The first copy is the corpus itself. Each other has its own ids, dates, folders and many words of its own."""
    for source in sorted(path for path in corpus.glob(".*/**/*") if path.is_file()):
        content, name = source.read_bytes(), bytes(source.relative_to(corpus))
        for copy in range(times):
            path = target / _varied(name, copy).decode()
            if copy and _varied(name, copy) == name:
                path = path.with_stem(f"{path.stem}-{copy}")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_varied(content, copy))


def _varied(data: bytes, copy: int) -> bytes:
    if not copy:
        return data
    mark = b"%02x" % copy
    data = _ID.sub(lambda found: found[0][:-2] + b"%02x" % ((int(found[0][-2:], 16) + copy) % 256), data)
    for prefix in _ID_PREFIXES:
        data = re.sub(rb'(?<=")' + prefix + rb"(?=\w{16})", prefix + mark, data)
    for ending in _ENDINGS:
        data = data.replace(ending + b" ", ending + bytes([97 + copy % 26]) + b"o ")
    for year in (2025, 2026):
        data = data.replace(b'"%d-' % year, b'"%d-' % (year - 2 * copy))
    return re.sub(rb"(Users|home)([/-])dev\b", rb"\1\2dev" + mark, data)


def sentence(chance: random.Random, length: int = 12) -> str:
    made_up = "".join(chance.choices("bdfgklmnprst", k=3)) + chance.choice("aeiou") + chance.choice("lnrx")
    return " ".join([*chance.choices(_WORD_LIST, k=length - 1), made_up])


def history(repository: Path, commits: int, environment: dict[str, str], texts: list[str]) -> None:
    """A repository whose commits explain themselves, in sentences drawn from `texts`."""
    chance, stream = random.Random(1), []
    for number in range(commits):
        message = f"Fix {sentence(chance, 5)}\n\n{chance.choice(texts)}\nIt failed because the {sentence(chance)}.\n"
        content = f"{number}\n" * 5
        stream.append(
            f"commit refs/heads/main\ncommitter Dev <dev@example.com> {1_600_000_000 + number * 3000} +0000\n"
            f"data {len(message.encode())}\n{message}\nM 644 inline src/{number % 30}/{number % 700}.py\n"
            f"data {len(content)}\n{content}\n"
        )
    subprocess.run(["git", "init", "-q", "-b", "main", repository], env=environment, check=True)
    command = ["git", "-C", repository, "fast-import", "--quiet"]
    subprocess.run(command, input="".join(stream).encode(), env=environment, check=True)


def repositories(home: Path, count: int, environment: dict[str, str]) -> None:
    """Repositories of 200 commits, each with a Claude Code session that ran in it."""
    chance = random.Random(count)
    (folder := home / ".claude/projects/repositories").mkdir(parents=True)
    for number in range(count):
        history(repository := home / f"code/repository-{number}", 200, environment, [sentence(chance)])
        (folder / f"{number}.jsonl").write_text(exchange(chance, f"session-{number}", 0, cwd=str(repository)))


def exchange(
    chance: random.Random, session: str, number: int, output_bytes: int = 0, cwd: str = "/code/generated"
) -> str:
    """Claude Code lines for a prompt and its reply, with a tool call between them if it has output."""
    call = f"toolu_{session}{number}"
    contents = [("user", f"Why does the {sentence(chance)}?")]
    if output_bytes:
        output = (sentence(chance) + "\n") * (output_bytes // 80)
        contents += [
            ("assistant", [{"type": "tool_use", "id": call, "name": "Bash", "input": {"command": sentence(chance)}}]),
            ("user", [{"type": "tool_result", "tool_use_id": call, "content": output}]),
        ]
    contents.append(("assistant", [{"type": "text", "text": f"It fails because the {sentence(chance, 30)}."}]))
    return "".join(
        json.dumps({
            "type": role, "uuid": f"{session}-{number}-{step}", "sessionId": session, "cwd": cwd,
            "timestamp": f"{(datetime(2026, 12, 1) + timedelta(seconds=number * 9 + step)).isoformat()}Z",
            "message": {"role": role, "content": content},
        }) + "\n"
        for step, (role, content) in enumerate(contents)
    )  # fmt: skip


def transcripts(home: Path, count: int, size: int) -> None:
    """`count` Claude Code sessions, of one exchange each or of at least `size` bytes."""
    chance, folder = random.Random(count), home / ".claude/projects/-code-generated"
    folder.mkdir(parents=True)
    for first in range(count):
        session = str(uuid.UUID(int=chance.getrandbits(128)))
        with (folder / f"{session}.jsonl").open("w") as file:
            number, written = first, 0
            while written <= size:
                written += file.write(exchange(chance, session, number, 30_000 if size else 0))
                number += 1
