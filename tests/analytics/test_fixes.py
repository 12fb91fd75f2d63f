import random
import shutil
import time

import pytest

from backlore.analytics.fixes import Call, failures_in
from backlore.analytics.shell import steps_of
from backlore.analytics.signatures import names_a_cause, signature
from backlore.home import Home
from backlore.policy.catalog import Catalog
from backlore.search.generation import folder_of
from backlore.search.hints import hint_for

EDIT = ("", 0)


def fix_after(command, error, *later):
    calls = [(command, 1, error), *((*each, None)[:3] for each in later)]
    [first, *_] = failures_in([Call(turn, turn, *call) for turn, call in enumerate(calls)])
    return first.fix


@pytest.mark.parametrize(
    ("command", "error", "later", "fix"),
    [
        ("python x.py", "sh: python: command not found", [("ls", 0), ("python3 x.py", 0)], "python3 x.py"),
        ("cd api && pytest -q 2>&1", "pytest: command not found", [("uv run pytest -q", 0)], "uv run pytest -q"),
        ("go vet --all ./...", "unknown flag: --all", [("go vet ./...", 0)], "go vet ./..."),
        ("tool ls --json a,size", 'Unknown field "size"', [("tool ls --json a", 0)], "tool ls --json a"),
        ("npm test", "jest: not found", [("npm ci | tail", 0), ("npm test", 0)], "npm ci && npm test"),
        ("npm test", "Missing script: test", [("cd web && npm test", 0)], "cd web && npm test"),
        # The retry gets further, and passes once the code is mended.
        ("x make", "unknown command make", [("make", 2, "a.c: bad type"), EDIT, ("make", 0)], "make"),
    ],
)
def test_a_changed_command_that_passed_is_a_fix(command, error, later, fix):
    assert fix_after(command, error, *later) == fix


@pytest.mark.parametrize(
    ("command", "error", "later"),
    [
        ("npm test", "TypeError: x is null", [("npm test", 0)]),  # flaky
        ("npm test", "TypeError: x is null", [("npm test -- cart.test.js", 0)]),  # fewer tests
        ("npm run lint", 'Script not found "lint"', [("npm run build", 0)]),  # another job
        ("pytest", "No module named app", [EDIT, ("uv run pytest", 0)]),  # the edit may be what helped
        ("pytest", "No module named app", [("uv run pytest | tail", 0)]),  # that is tail's exit code
        ("pytest", "No module named app", [("uv run pytest; ls", 0)]),
        ("pytest", "No module named app", [("uv run pytest", None)]),
        ("pytest", "No module named app", [("make a", 0), ("make b", 0), ("pytest", 0)]),  # which of the two?
        ("git commit", "hook: config not found", [("git commit --no-verify", 0)]),
        ("git push", "push not allowed", [("git reset --hard origin/main", 0), ("git push", 0)]),
        ("pytest", "No module named app", [("uv run --with a… pytest", 0)]),
    ],
)
def test_what_merely_came_next_is_no_fix(command, error, later):
    assert fix_after(command, error, *later) is None


def test_errors_group_by_what_is_stable():
    assert signature("zsh:1: cannot open /a/w1/x.db (line 3)") == signature("cannot open /b/x.db (line 14)")
    assert signature("web:test: \x1b[31mbad object 4fc38c5faa\x1b[0m") == signature("bad object 90ab12cd3")
    assert signature("error TS2307: no") != signature("error TS2345: no")
    assert signature("No module named yaml") != signature("No module named toml")
    noise = ["Found 3 errors.", 'error: script "x" exited with code 1', "12 | throw new Error(x)", "Error:", "(empty)"]
    assert [line for line in [*noise, "Sibling tool call errored"] if names_a_cause(signature(line))] == []


def test_any_command_line_splits_quickly_into_its_own_words():
    chance, start = random.Random(0), time.process_time()
    pieces = ["a", "-b", " ", "&&", "|", ";", "\n", "'", '"', "\\", "$(", ")", "2>&1", "cd ", "#", "é"]
    for _ in range(2000):
        line = "".join(chance.choices(pieces, k=chance.randrange(30)))
        assert all(word in line.strip() + "\n" for step in steps_of(line) for word in step.words)
    for piece in [*pieces, "<<E\n", "/a", "1.", "a:", '"$(']:
        steps_of(piece * 2000)
        names_a_cause(signature(piece * 2000))
    assert time.process_time() - start < 5
    [step] = steps_of("cd web && CI=1 npm test 'a && b' 2>&1 | tail -3")
    assert (str(step), step.program, step.folder, step.decides) == ("CI=1 npm test 'a && b'", "npm", "web", False)


def test_errors_fix_and_how(team):
    found = [(row["sessions"], row["command"], row["fix"]) for row in team.data("errors", "--project", "shop")]
    assert sorted(found) == [(3, "just e2e", None), (3, "wrap just check", "just check")]
    [fix] = team.data("fix", "unrecognized subcommand 'just'")
    assert (fix["command"], fix["change"], fix["sessions"]) == ("just check", "drop `wrap`", 3)
    assert team.data("fix", "-", stdin="noise\nerror: unrecognized subcommand 'just' (line 77)\n", cwd=team.shop) == [
        fix
    ]
    assert team.data("fix", "unrecognized subcommand 'just'", "--project", "blog") == []
    assert [(row["command"], row["passed"]) for row in team.data("how", "run", "the", "checks")] == [("just check", 3)]


def test_a_recurring_fix_is_a_lesson_and_a_hint_until_it_is_rejected(team, tmp_path):
    store = Home(shutil.copytree(team.store.folder, tmp_path / "store"))
    [lesson] = team.query("FROM known_lessons WHERE source = 'fix' AND in_force")
    output = "Exit code 2\nerror: unrecognized subcommand 'just' (line 9)\n\nUsage: wrap"
    index = folder_of(store, Catalog.published(store).generation)
    hint = hint_for(index, lesson["project_id"], output)
    assert (hint.id, lesson["sightings"]) == (lesson["id"], 3) and hint.text.endswith("drop `wrap`: `just check`")
    assert hint_for(index, "another", output) is None and hint_for(index, lesson["project_id"], "error: no") is None
    team.run("--home", store.folder, "lessons", "reject", lesson["id"])
    assert hint_for(index, lesson["project_id"], output) is None
    assert team.data("--home", store.folder, "fix", "unrecognized subcommand") == []
