"""The content of the history report."""

from typing import Any

from backlore.analysis.reports.errors import recurring_errors
from backlore.analysis.reports.pages import stamp
from backlore.home import Home
from backlore.model.selection import Selection
from backlore.settings import Settings
from backlore.warehouse.connection import Connection, Row, column, rows, snapshot
from backlore.warehouse.selection import where

_TOP = 12
_MOST_BARS = 70
_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
_TOKEN_SUMS = ", ".join(f"coalesce(sum({name}), 0)::BIGINT AS {name}" for name in _TOKENS)

# Queries read `chosen`, the selected rows of `candidates`. These hold counts, dates, and project and model names.
_TOTALS = """
SELECT count(*) FILTER (kind = 'session') AS sessions, count(*) FILTER (kind = 'commit') AS commits,
    count(*) FILTER (stored) AS memories, count(DISTINCT project_id) AS projects,
    (SELECT count(*) FROM messages SEMI JOIN chosen ON id = session_id WHERE role = 'user') AS prompts,
    strftime(min(created_at), '%Y-%m-%d') AS first_day, strftime(max(created_at), '%Y-%m-%d') AS last_day
FROM chosen"""
_FIGURES = {
    "scores": """
        WITH counted AS (
            SELECT round(importance_score * 10)::INTEGER AS tenths, count(*) AS sessions
            FROM chosen WHERE kind = 'session' GROUP BY ALL
        )
        SELECT tenths / 10 AS score, coalesce(sessions, 0) AS sessions
        FROM range(101) every(tenths) LEFT JOIN counted USING (tenths) ORDER BY tenths""",
    "clients": """
        SELECT client AS name, count(*) AS sessions FROM chosen WHERE kind = 'session'
        GROUP BY ALL ORDER BY sessions DESC, name""",
    "projects": """
        SELECT coalesce(project, '(none)') AS name, count(*) FILTER (kind = 'session') AS sessions,
            count(*) FILTER (kind = 'commit') AS commits, count(*) FILTER (stored) AS memories,
            round(avg(importance_score) FILTER (kind = 'session'), 1) AS mean_score
        FROM chosen GROUP BY ALL ORDER BY sessions DESC, commits DESC, name""",
    **{
        f"tokens_by_{by}": f"""
        SELECT coalesce({by}, '(none)') AS name, count(DISTINCT id) AS sessions, {_TOKEN_SUMS}
        FROM usage JOIN chosen ON id = session_id GROUP BY ALL ORDER BY output_tokens DESC, name"""
        for by in ("model", "project")
    },
}
# These hold words from transcripts.
_WORDS = {
    "topics": """
        SELECT name, count(*) AS sessions FROM (SELECT unnest(topics) AS name FROM chosen WHERE kind = 'session')
        GROUP BY ALL ORDER BY sessions DESC, name""",
    "entities": """
        SELECT text AS name, e.kind, count(DISTINCT id) AS sessions FROM entities e JOIN chosen c ON id = session_id
        WHERE c.kind = 'session' AND e.kind NOT IN ('file', 'error')
        GROUP BY ALL ORDER BY sessions DESC, name, e.kind""",
    "hot_files": """
        SELECT name, project, count(*) FILTER (kind = 'session') AS sessions,
            count(*) FILTER (kind = 'commit') AS commits
        FROM (SELECT unnest(files) AS name, project, kind FROM chosen WHERE kind IN ('session', 'commit'))
        GROUP BY ALL ORDER BY sessions + commits DESC, name, project""",
    "best_memories": """
        SELECT id, kind, title, summary, project, importance_score, strftime(created_at, '%Y-%m-%d') AS date
        FROM chosen WHERE stored AND kind IN ('session', 'commit')
        -- Commits have a scorer of their own, so the best of each kind take turns.
        ORDER BY row_number() OVER (PARTITION BY kind ORDER BY importance_score DESC, created_at DESC, id),
            kind DESC""",
}


def history(home: Home, selection: Selection, *, text: bool = True) -> dict[str, Any]:
    with snapshot(home) as db:
        db.execute(f"CREATE TEMP TABLE chosen AS FROM candidates WHERE NOT is_copy AND {where(db, selection)}")
        return {
            "totals": rows(db, _TOTALS)[0],
            "threshold": Settings(home).threshold,
            **_activity(db),
            **{name: rows(db, query) for name, query in _FIGURES.items()},
            **{name: rows(db, f"{query} LIMIT {_TOP}") if text else [] for name, query in _WORDS.items()},
            "recurring_errors": recurring_errors(db, _TOP) if text else [],
            "run": stamp(home, selection, text),
        }


def _activity(db: Connection) -> dict[str, str | list[Row]]:
    """Sessions and commits by the shortest period that fits on a chart. Older commits would squeeze the sessions."""
    [start] = column(db, "SELECT coalesce(min(created_at) FILTER (kind = 'session'), min(created_at)) FROM chosen")
    [days] = column(db, "SELECT coalesce(date_diff('day', ?::TIMESTAMP, max(created_at)), 0) FROM chosen", [start])
    period = next(
        (name for name, size in (("day", 1), ("week", 7), ("month", 30)) if days <= size * _MOST_BARS), "year"
    )
    activity = rows(
        db,
        f"""WITH periods AS (
            SELECT unnest(generate_series(date_trunc('{period}', ?::TIMESTAMP), max(created_at), INTERVAL 1 {period}))
            AS start FROM chosen
        )
        SELECT strftime(start, '%Y-%m-%d') AS start, count(*) FILTER (kind = 'session' AND stored) AS kept,
            count(*) FILTER (kind = 'session') AS sessions, count(*) FILTER (kind = 'commit') AS commits
        FROM periods LEFT JOIN chosen ON date_trunc('{period}', created_at) = start GROUP BY ALL ORDER BY 1""",
        [start],
    )
    return {"period": period, "activity": activity}
