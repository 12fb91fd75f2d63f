"""Errors that commands met in several sessions of a project, and the session that ended each."""

from backlore.warehouse.connection import Connection, Row, rows

_QUERY = r"""
WITH calls AS (
    SELECT id, turn, project, c.created_at AS started_at, action, error,
        trim(regexp_replace(command, '^cd \S+ && | 2>&1$', '', 'g')) AS command,
        coalesce(t.created_at, c.created_at) AS called_at, error IS NULL AND coalesce(exit_code, 0) = 0 AS passed
    FROM tool_calls t JOIN chosen c ON id = session_id
), failures AS (
    -- Line numbers, counts and hashes differ from one time to the next.
    SELECT *, regexp_replace(error, '\b[0-9a-f]{7,}\b|\d+', '#', 'g') AS signature
    FROM calls WHERE action = 'command' AND length(error) >= 12
), recurring AS (
    SELECT project, signature, count(DISTINCT id) AS sessions, count(*) AS times, min(called_at) AS first_at,
        last(failures ORDER BY called_at, id, turn) AS latest
    FROM failures GROUP BY project, signature HAVING sessions > 1
    ORDER BY sessions DESC, times DESC, signature, project LIMIT $top
), later AS (
    SELECT signature, calls.*, command = latest.command AND passed AS is_success,
        min(turn) FILTER (action IN ('write', 'edit')) OVER (PARTITION BY signature, id) < turn AS follows_edit
    FROM recurring JOIN calls ON calls.project IS NOT DISTINCT FROM recurring.project
        AND (called_at, id, turn) > (latest.called_at, latest.id, latest.turn)
), first_success AS (
    SELECT project, signature, id, follows_edit FROM later WHERE is_success
    QUALIFY row_number() OVER (PARTITION BY project, signature ORDER BY called_at, id, turn) = 1
)
SELECT latest.error AS error, r.project, sessions, times, strftime(first_at, '%Y-%m-%d') AS first_seen,
    strftime(latest.called_at, '%Y-%m-%d') AS last_seen, latest.id AS last_session,
    CASE WHEN follows_edit THEN {'id': c.id, 'title': c.title} END AS fixed_by
FROM recurring r
LEFT JOIN first_success s ON s.signature = r.signature AND s.project IS NOT DISTINCT FROM r.project
LEFT JOIN chosen c ON c.id = s.id
ORDER BY sessions DESC, times DESC, r.signature, r.project"""


def recurring_errors(db: Connection, top: int) -> list[Row]:
    """A session fixed an error if, after its last sighting, it edited a file and the failed command first passed."""
    return rows(db, _QUERY, {"top": top})
