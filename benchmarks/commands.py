"""Times each command and MCP tool once on each store."""

import asyncio
import json
import time

from mcp import Client, StdioServerParameters

from benchmarks.corpus import PROGRAM

_LABELS = 300


def time_commands(sites, scratch, question):
    table = {}
    for site in sites:
        if not site.store.exists():
            site.cold()
        for name, elapsed in {**_commands(site, scratch, question), **asyncio.run(_tools(site, question))}.items():
            table.setdefault(name, []).append(f"{elapsed:.2f}")
    print("\n| Seconds | " + " | ".join(site.name for site in sites) + " |\n|---|" + "--:|" * len(sites))
    for name, cells in table.items():
        print(f"| `{name}` | {' | '.join(cells)} |")


def _commands(site, scratch, question):
    query = f"SELECT session_id, transcript_path, importance_score FROM sessions ORDER BY session_id LIMIT {_LABELS}"
    sessions = site.json("sql", query)["data"]
    some, path = sessions[0]["session_id"], sessions[0]["transcript_path"]
    # The labels only give `tune` work to do: each is the score with a fixed error.
    labels, export, out = scratch / "labels.jsonl", scratch / "export.jsonl", scratch / "reports"
    labels.write_text("\n".join(
        json.dumps({"session_id": each["session_id"], "importance": round(each["importance_score"] * 0.6) + place % 5})
        for place, each in enumerate(sessions)
    ))  # fmt: skip
    event = json.dumps({"transcript_path": "/nowhere.jsonl"})
    commands = {
        "--help": ["--help"],
        "backfill (unchanged)": ["backfill"],
        "process-session (unchanged)": ["process-session", "--file", path],
        "inject-context QUERY": ["inject-context", question],
        "inject-context": ["inject-context"],
        "recall QUERY": ["recall", question],
        "recall --file": ["recall", "--file", "README.md"],
        "show": ["show", some],
        "lessons": ["lessons"],
        "usage": ["usage", "--by", "month"],
        "outcomes": ["outcomes"],
        "errors": ["errors"],
        "fix": ["fix", "unrecognized subcommand"],
        "how": ["how", "run", "tests"],
        "digest": ["digest"],
        "distil --dry-run": ["distil", "--dry-run", "--command", "cat"],
        "list": ["list"],
        "recent": ["recent"],
        "status": ["status"],
        "sql": ["sql", "SELECT client, sum(prompts) FROM sessions GROUP BY client"],
        "spaces list": ["spaces", "list"],
        "projects list": ["projects", "list"],
        "store": ["store", f"A note made at {time.time()}"],
        "doctor": ["doctor"],
        "retention": ["retention"],
        "cleanup --dry": ["cleanup", "--dry"],
        "push --dry-run": ["push", "--dry-run"],
        "report": ["report", "--out", out],
        "tune": ["tune", "--labels", labels, "--out", out],
        "rescore": ["rescore"],
        "export": ["export", export],
        "import (nothing new)": ["import", export],
        "redact": ["redact", "--pattern", r"ACME-\d+"],
        "delete": ["delete", some],
        "cleanup": ["cleanup", "--force"],
        "capture-session-hook --async": ["capture-session-hook", "--async"],
    }
    site.seconds("status")
    times = {name: site.seconds(*arguments, stdin=event) for name, arguments in commands.items()}
    export.unlink()
    return times


async def _tools(site, question):
    times, started = {}, time.perf_counter()
    server = StdioServerParameters(command=PROGRAM, args=["serve", "--space", "default"], env=site.environment)
    async with Client(server) as client:
        times["serve (start)"] = time.perf_counter() - started
        note = {"text": f"A note made at {time.time()}"}
        calls = [
            ("search", {"query": question}),
            ("store", note),
            ("get", {}),
            ("recent", {}),
            ("file_history", {"path": "README.md"}),
        ]
        for tool, arguments in calls:
            started = time.perf_counter()
            result = await client.call_tool(tool, arguments or (note if tool == "get" else {}))
            times[f"MCP {tool}"] = time.perf_counter() - started
            if result.is_error:
                raise RuntimeError(result.content[0].text)
            if tool == "store":
                note = {"id": json.loads(result.content[0].text)["id"]}
    return times
