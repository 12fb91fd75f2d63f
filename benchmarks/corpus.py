"""What the benchmarks share: a labelled corpus, and running the product in a clean environment."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

PROGRAM = str(Path(sys.executable).parent / "backlore")


def read_labels(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def environment(home: Path, store: Path) -> dict[str, str]:
    """`home` stands in for the user's home folder, so that nothing of this machine's own is read."""
    return {"HOME": str(home), "BACKLORE_HOME": str(store), "PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}


def backlore(home: Path, store: Path, *arguments: object) -> Any:
    """Run a command and return its JSON."""
    command = [PROGRAM, *map(str, arguments)]
    done = subprocess.run(command, env=environment(home, store), cwd=home, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def session_ids(home: Path, store: Path) -> dict[str, str]:
    """Each transcript's session id, by its path from `home`, which is how labels name it."""
    rows = backlore(home, store, "sql", "SELECT path, session_id FROM source_files WHERE session_id IS NOT NULL")
    return {Path(row["path"]).relative_to(home).as_posix(): row["session_id"] for row in rows["data"]}
