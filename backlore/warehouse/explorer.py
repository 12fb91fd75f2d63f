"""The rows that the history page filters and sums in the browser. A day is counted from 1970, in the user's zone."""

from backlore.model.selection import Selection
from backlore.warehouse.connection import Connection, Row, rows
from backlore.warehouse.reporting import during, local, reported
from backlore.warehouse.usage import TOKEN_SUMS, selected_usage

_MOST_FILES = 20


def _day(time: str) -> str:
    return f"{local(time)}::DATE - DATE '1970-01-01'"


def explored_rows(db: Connection, selection: Selection) -> dict[str, list[Row]]:
    """The tables that hold no words from transcripts."""
    chosen = reported(db, selection)
    queries = {
        "sessions": f"""
            SELECT id, {_day("c.created_at")} AS day, {_day("active_at")} AS last_day, c.project, c.client, c."user",
                model, importance_score AS score, stored::INTEGER AS stored, round(cost_usd, 6) AS cost,
                unpriced_requests, prompts, corrections, interruptions + declined AS interruptions, commands,
                failed_commands, commits, traced_commits, commits_on_main, commits_reverted
            FROM session_outcomes JOIN {chosen} c ON id = session_id
            ORDER BY c.project, c."user", c.created_at DESC, id""",
        "spending": f"""
            SELECT {_day("created_at")} AS day, project, client, "user", model, {TOKEN_SUMS},
                round(sum(cost_usd), 6) AS cost, round(sum(cost_usd) FILTER (subagent), 6) AS subagent_cost,
                count(*) FILTER (cost_usd IS NULL) AS unpriced_requests
            FROM {selected_usage(db, selection)} GROUP BY ALL ORDER BY ALL""",
        "history": f"""
            SELECT {_day("created_at")} AS day, project, "user", count(*) FILTER (kind = 'commit') AS commits,
                count(*) FILTER (stored) AS stored
            FROM {chosen} WHERE kind != 'session' GROUP BY ALL ORDER BY ALL""",
    }
    return {name: rows(db, query) for name, query in queries.items()}


def explored_words(db: Connection, selection: Selection) -> dict[str, list[Row]]:
    """The tables that quote transcripts, commits and notes."""
    chosen = reported(db, selection)
    queries = {
        "memories": f"""
            SELECT id, c.kind, {_day("c.created_at")} AS day, project, c."user", author, importance_score AS score,
                project_id, title,
                if(stored, coalesce(body, summary), '') AS text, topics, files[:{_MOST_FILES}] AS files
            FROM {chosen} c JOIN documents USING (id) WHERE stored OR c.kind = 'session'
            ORDER BY c.created_at DESC, id""",
        "lessons": f"""
            SELECT id, kind, text, standing::INTEGER AS standing, status, source, importance_score AS score, project,
                "user", {_day("seen_at")} AS day, session_id, turn, sessions
            FROM known_lessons JOIN (
                SELECT lesson_id AS id, list(DISTINCT session_id ORDER BY session_id) AS sessions
                FROM lesson_sightings SEMI JOIN {chosen} ON id = session_id GROUP BY lesson_id
            ) USING (id)
            WHERE in_force AND session_id IN (SELECT id FROM {reported(db, Selection(space=selection.space))})
            ORDER BY project, "user", created_at DESC, turn, id""",
        "failures": f"""
            SELECT session_id, {_day("created_at")} AS day, project_id, signature, count(*) AS times
            FROM failed_commands SEMI JOIN {chosen} ON id = session_id WHERE {during(selection, "created_at")}
            GROUP BY ALL ORDER BY ALL""",
    }
    return {name: rows(db, query) for name, query in queries.items()}
