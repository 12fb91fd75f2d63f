"""Compares the stored token totals of each client with a plain count of the raw files.

    python -m benchmarks.tokens HOME

HOME holds .claude, .codex, .gemini and .pi. The count shares no code with the readers.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.corpus import backlore

Request = tuple[object, list[int]]  # what names it, and its input, output, cache-read and cache-write tokens
_TOTALS = """SELECT client, sum(input_tokens), sum(output_tokens), sum(cache_read_tokens), sum(cache_write_tokens)
    FROM usage_details GROUP BY client"""


def lines(path: Path) -> Iterator[Any]:
    for line in path.read_bytes().splitlines():
        try:
            yield json.loads(line)
        except ValueError:
            continue


def claude(path: Path) -> Iterator[Request]:
    names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    for record in lines(path):
        if record.get("type") == "progress" and record["data"].get("type") == "agent_progress":
            record = record["data"]["message"]
        if record.get("type") == "assistant" and (usage := record["message"].get("usage")):
            advisors = [each for each in usage.get("iterations") or () if each["type"] == "advisor_message"]
            for number, each in enumerate([usage, *advisors]):
                yield (record["message"]["id"], number), [each.get(name) or 0 for name in names]


def codex(path: Path) -> Iterator[Request]:
    for record in lines(path):
        payload = record.get("payload") or {}
        if payload.get("type") == "token_count" and (info := payload.get("info")):
            last, total = info["last_token_usage"], info["total_token_usage"]
            cached = last["cached_input_tokens"]
            # The running total names a request: a repeated line and a fork's copy have the same one.
            name = (total["input_tokens"], total["cached_input_tokens"], total["output_tokens"], last["total_tokens"])
            yield (name, last["input_tokens"]), [last["input_tokens"] - cached, last["output_tokens"], cached, 0]


def gemini(path: Path) -> Iterator[Request]:
    for message in json.loads(path.read_bytes())["messages"] if path.suffix == ".json" else lines(path):
        if t := message.get("tokens"):
            yield message["id"], [t["input"] - t["cached"] + t["tool"], t["output"] + t["thoughts"], t["cached"], 0]


def pi(path: Path) -> Iterator[Request]:
    for record in lines(path):
        if usage := (record.get("message") or record).get("usage"):
            counts = [usage[name] for name in ("input", "output", "cacheRead", "cacheWrite")]
            yield (record.get("id"), record["timestamp"], *counts), counts


def main(home: Path) -> int:
    with tempfile.TemporaryDirectory() as store:
        backlore(home, Path(store), "backfill")
        rows = [list(row.values()) for row in backlore(home, Path(store), "sql", _TOTALS)["data"]]
    stored, differences = {client: totals for client, *totals in rows}, 0
    for client, count, files in (
        ("claude-code", claude, ".claude/projects/**/*.jsonl"),
        ("codex", codex, ".codex/*sessions/**/*.jsonl"),
        ("gemini", gemini, ".gemini/tmp/*/chats/**/*.json*"),
        ("pi", pi, ".pi/agent/sessions/**/*.jsonl"),
    ):
        requests = {name: tokens for path in sorted(home.glob(files)) for name, tokens in count(path)}
        counted = [sum(column) for column in zip(*requests.values(), strict=True)]
        differences += counted != stored.get(client, [])
        print(f"{client}: {len(requests):,} requests\n  counted {counted}\n  stored  {stored.get(client, [])}")
    return differences


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
