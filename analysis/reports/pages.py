"""Writes a report's document as JSON, Markdown and one HTML page that can load nothing and run only its own script."""

import base64
import hashlib
import json
import os
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from backlore.analysis.pipeline.version import Analyser
from backlore.files import write_atomically
from backlore.home import Home
from backlore.model.selection import Selection
from backlore.model.text import plain_markdown
from backlore.settings import Settings

FOLDER = "reports"
_TEMPLATES = Path(__file__).with_name("templates")


def stamp(home: Home, selection: Selection, text: bool) -> dict[str, Any]:
    """What every report says of the run that made it."""
    since = selection.since and datetime.fromtimestamp(max(selection.since, 0), UTC).date()
    filters = {"project": selection.project, "space": selection.space, "since": since}
    return {
        "covers": ", ".join(f"{name} {value}" for name, value in filters.items() if value) or "all projects",
        "made_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "backlore": version("backlore"),
        "scorer_version": Analyser.of(home, Settings(home)).version,
        "text": text,
    }


def write_report(home: Home, name: str, document: dict[str, Any], out: str | None = None) -> str:
    """Write `name`.html, .json and .md, and return the path of the page."""
    folder = Path(os.path.abspath(os.path.expanduser(out)) if out else home.subfolder(FOLDER))
    style, script = _asset("page.css"), _asset("page.js") + _asset(f"{name}.js")
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    assets = {"style": Markup(style), "script": Markup(script), "policy": policy}
    contents = {
        "html": _environment(autoescape=True).get_template(f"{name}.html").render(document, **assets),
        "md": _environment(finalize=lambda value: plain_markdown(str(value)))
        .get_template(f"{name}.md")
        .render(document),
        "json": json.dumps(document, allow_nan=False) + "\n",
    }
    folder.mkdir(parents=True, exist_ok=True)
    for suffix, content in contents.items():
        # Transcript text is for its owner alone. Without it a report is an ordinary file, for a CI job to publish.
        mode = 0o600 if document["run"]["text"] else 0o666
        write_atomically(str(folder / f"{name}.{suffix}"), content.encode(errors="replace"), mode)
    return str(folder / f"{name}.html")


def _environment(**options: Any) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **options,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(fixed=_fixed, compact=_compact, ranged=_ranged, whole="{:,}".format)
    return environment


def _fixed(number: float | None) -> str:
    return "–" if number is None else f"{number:.2f}"


def _ranged(estimate: dict[str, float] | None) -> str:
    return "{value:.2f} ({low:.2f}–{high:.2f})".format(**estimate) if estimate else "–"


def _compact(number: float) -> str:
    size, letter = next(
        ((size, name) for size, name in ((1e9, "B"), (1e6, "M"), (1e3, "k")) if number >= size), (1, "")
    )
    return f"{number / size:.1f}{letter}" if letter else f"{number:.0f}"


def _asset(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="utf-8")


def _digest(content: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()
