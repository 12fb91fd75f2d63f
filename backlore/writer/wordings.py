"""Joins the sightings that say the same into one lesson, and notes those that contradict each other.

Two wordings are compared once, when the second arrives, so a write costs only its own new lessons.
"""

from zlib import crc32

from backlore.warehouse.connection import Connection, column, insert, rows
from backlore.warehouse.lessons import has_decisions
from backlore.writer.claims import claim_of, relation

_MOST_NEIGHBOURS = 12
# A term that many lessons have leads only to the shortest of them, or the work would grow with their square.
_MOST_FOR_A_TERM, _WORDINGS_AT_ONCE = 128, 1500

_CURRENT = """
CREATE OR REPLACE TEMP TABLE current_wordings AS
SELECT wording, any_value(scope) AS scope, any_value(text) AS text,
    bool_or(kind IN ('rule', 'decision', 'how_to')) AS directs, bool_and(source = 'fix') AS is_fix,
    count(replaces) > 0 AS replaces,
    flatten(list([sighting_id] || coalesce(repeats, []))) AS names
FROM stated_lessons GROUP BY wording"""

_POSTINGS = f"""
CREATE OR REPLACE TEMP TABLE postings AS
SELECT *, row_number() OVER (PARTITION BY scope, term ORDER BY size, wording) <= {_MOST_FOR_A_TERM} AS is_reached FROM (
    SELECT wording, scope, unnest(terms) AS term, list_contains(refused, term) AS is_refused, len(terms) AS size,
        len(refused) AS refusals, wording IN (FROM new_wordings) AS is_new
    FROM lesson_wordings WHERE scope IN (SELECT scope FROM lesson_wordings SEMI JOIN new_wordings USING (wording))
) QUALIFY is_new OR is_reached"""

# For some of the new wordings, the others of their project that share half of their terms or most of what they refuse.
_NEIGHBOURS = f"""
WITH pairs AS (
    SELECT a.wording AS one, b.wording AS other, count(*) / least(a.size, b.size) AS likeness
    FROM postings a JOIN postings b USING (scope, term)
    WHERE a.is_new AND a.wording % {{parts}} = {{part}} AND b.is_reached AND a.wording != b.wording
    GROUP BY a.wording, b.wording, a.size, b.size, a.refusals, b.refusals
    HAVING likeness >= 0.5 OR count_if(a.is_refused) >= greatest(0.6 * a.refusals, 1)
        OR count_if(b.is_refused) >= greatest(0.6 * b.refusals, 1)
    QUALIFY row_number() OVER (PARTITION BY one ORDER BY likeness DESC, b.size, other) <= {_MOST_NEIGHBOURS}
)
SELECT one, other, a.text, b.text, a.directs AND b.directs
FROM (SELECT DISTINCT least(one, other) AS one, greatest(one, other) AS other FROM pairs)
JOIN current_wordings a ON a.wording = one JOIN current_wordings b ON b.wording = other
-- Fixes share most of their words, and are the same only if they are equal.
-- A model that says what a lesson replaces knows better than its words do.
WHERE NOT a.is_fix AND NOT b.is_fix AND a.replaces = b.replaces"""

# A language model names the lesson that it repeats, whatever its words. That one may since have been replaced.
_JOINED = """
SELECT one, other FROM wording_relations WHERE relation = 'same'
UNION SELECT * FROM (
    SELECT wording, min(wording) OVER (PARTITION BY scope, name) AS smallest
    FROM (SELECT wording, scope, unnest(names) AS name FROM current_wordings)
) WHERE wording != smallest"""


# A decision covers the sightings that come later too, and so outlasts the session that it was made on.
_PASS_ON_DECISIONS = """
INSERT INTO lesson_decisions BY NAME
SELECT session_id AS id, kind, text, role, turn, turns, importance_score, standing, source, unnest(decision) FROM (
    SELECT *, arg_max(struct_pack(status, edited_text, chosen_standing, superseded_by, decided_at), decided_at)
        OVER (PARTITION BY lesson_id) AS decision
    FROM lesson_sightings
) WHERE status IS NULL AND decision IS NOT NULL"""


def regroup(db: Connection) -> None:
    """Bring the groups up to date with the lessons that the warehouse holds."""
    db.execute(_CURRENT)
    is_gone = "NOT IN (SELECT wording FROM current_wordings)"
    gone = column(db, f"DELETE FROM lesson_wordings WHERE wording {is_gone} RETURNING 1")
    new = rows(db, "SELECT wording, scope, text FROM current_wordings ANTI JOIN lesson_wordings USING (wording)")
    if gone:
        db.execute(f"DELETE FROM wording_relations WHERE one {is_gone} OR other {is_gone}")
    if new:
        db.execute(
            """CREATE OR REPLACE TEMP TABLE new_wordings AS
            SELECT wording FROM current_wordings ANTI JOIN lesson_wordings USING (wording)"""
        )
        insert(db, "lesson_wordings", [_described(**row) for row in new])
        _relate(db, parts=1 + len(new) // _WORDINGS_AT_ONCE)
    if gone or new:
        _join(db)
    if has_decisions(db):
        db.execute(_PASS_ON_DECISIONS)


def _described(wording: int, scope: int, text: str) -> dict[str, object]:
    claim = claim_of(text)
    terms, refused = ([crc32(term.encode()) for term in sorted(each)] for each in (claim.terms, claim.refused))
    return {"wording": wording, "scope": scope, "terms": terms, "refused": refused}


def _relate(db: Connection, parts: int) -> None:
    db.execute(_POSTINGS)
    related = {
        (one, other): {"one": one, "other": other, "relation": found}
        for part in range(parts)
        for one, other, first, second, directs in db.execute(_NEIGHBOURS.format(parts=parts, part=part)).fetchall()
        if (found := relation(claim_of(first), claim_of(second), both_direct=directs))
    }
    insert(db, "wording_relations", list(related.values()))
    db.execute("DROP TABLE postings")


def _join(db: Connection) -> None:
    """Wordings that are linked, directly or through others, get the least of them as their head."""
    heads: dict[int, int] = {}

    def head_of(wording: int) -> int:
        while (above := heads.setdefault(wording, wording)) != wording:
            heads[wording] = wording = heads[above]
        return wording

    for pair in db.execute(_JOINED).fetchall():
        least, greatest = sorted(map(head_of, pair))
        heads[greatest] = least
    groups = {(wording, head_of(wording)) for wording in list(heads)}
    if groups != set(db.execute("SELECT wording, head FROM wording_groups").fetchall()):
        db.execute("DELETE FROM wording_groups")
        insert(db, "wording_groups", [{"wording": wording, "head": head} for wording, head in sorted(groups)])
