"""The warehouse's tables, as an ordered list of migrations, and the views that people query."""

import duckdb

from backlore.errors import BackloreError

# Tables have no keys: there is one writer, and DuckDB's indexes would double the file.
_FIRST_TABLES = """
-- What was read. Rows are replaced when their source changes.
CREATE TABLE source_files (
    path VARCHAR, size BIGINT, modified_ns BIGINT, status VARCHAR, reason VARCHAR, session_id VARCHAR,
    folder VARCHAR, bad_lines INTEGER, unknown_types VARCHAR[], reader INTEGER
);
CREATE TABLE documents (
    id VARCHAR, kind VARCHAR, folder VARCHAR, created_at TIMESTAMP, "user" VARCHAR, host VARCHAR, body VARCHAR,
    digest BIGINT
);
CREATE TABLE session_details (
    id VARCHAR, client VARCHAR, native_id VARCHAR, cwd VARCHAR, branch VARCHAR, client_title VARCHAR,
    transcript_path VARCHAR, ended_at TIMESTAMP, is_fork BOOLEAN, extent BIGINT[]
);
CREATE TABLE events (
    id VARCHAR, turn INTEGER, key BIGINT, role VARCHAR, text VARCHAR USING COMPRESSION zstd, "at" TIMESTAMP,
    tool VARCHAR, action VARCHAR, file VARCHAR, exit_code INTEGER, error VARCHAR, commits VARCHAR, model VARCHAR,
    input_tokens INTEGER, output_tokens INTEGER, cache_read_tokens INTEGER, cache_write_tokens INTEGER
);
CREATE TABLE folder_remotes (folder VARCHAR, remote VARCHAR);

-- What is derived from it.
CREATE TABLE analyses (
    id VARCHAR, analyser VARCHAR, title VARCHAR, summary VARCHAR, topics VARCHAR[], tags VARCHAR[], files VARCHAR[],
    importance_score DOUBLE, components VARCHAR
);
CREATE TABLE feature_values (id VARCHAR, name VARCHAR, value DOUBLE);
CREATE TABLE entity_mentions (id VARCHAR, kind VARCHAR, text VARCHAR, mentions INTEGER);
CREATE TABLE inherited (id VARCHAR, key BIGINT, owner VARCHAR, is_copy BOOLEAN);
CREATE TABLE folders (
    folder VARCHAR, project_id VARCHAR, project VARCHAR, project_name VARCHAR, git_id VARCHAR, space VARCHAR,
    threshold DOUBLE, enabled BOOLEAN, push BOOLEAN, excluded BOOLEAN
);
CREATE TABLE published (id VARCHAR, fingerprint UBIGINT);
CREATE TABLE state (name VARCHAR, value VARCHAR);
CREATE TABLE runs (command VARCHAR, started_at TIMESTAMP, seconds DOUBLE, summary VARCHAR);

-- What people chose. Ingest and rescoring never overwrite these.
CREATE TABLE spaces (name VARCHAR, created_at TIMESTAMP);
CREATE TABLE choices (id VARCHAR, name VARCHAR, value VARCHAR, chosen_at TIMESTAMP);
CREATE TABLE tags (id VARCHAR, tag VARCHAR, removed BOOLEAN, chosen_at TIMESTAMP);
CREATE TABLE project_aliases (alias VARCHAR, project_id VARCHAR);
CREATE TABLE tombstones (id VARCHAR, event_keys BIGINT[], deleted_at TIMESTAMP, extent BIGINT[]);
CREATE TABLE labels (
    session_id VARCHAR, importance DOUBLE, keep BOOLEAN, probability DOUBLE, source VARCHAR, labelled_at TIMESTAMP
);

-- Git history.
CREATE TABLE commit_details (
    id VARCHAR, lineage VARCHAR, hash VARCHAR, parents INTEGER, committed_at TIMESTAMP, is_bot BOOLEAN,
    is_complete BOOLEAN, is_reachable BOOLEAN
);
CREATE TABLE commit_files (id VARCHAR, path VARCHAR, old_path VARCHAR, insertions INTEGER, deletions INTEGER);
-- A fingerprint that a rebase keeps. It outlives a delete, so that the rebased copy stays out too.
CREATE TABLE commit_keys (commit_id VARCHAR, key BIGINT);
CREATE TABLE repositories (folder_key BIGINT, lineage VARCHAR, stamp BIGINT);
CREATE TABLE links (id VARCHAR, relation VARCHAR, target VARCHAR);
CREATE TABLE commit_claims (session_id VARCHAR, commit_id VARCHAR, proof INTEGER);
CREATE TABLE linked_sessions (id VARCHAR, fingerprint UBIGINT);

-- Push.
CREATE TABLE push_ledger (
    target VARCHAR, id VARCHAR, space VARCHAR, revision VARCHAR, remote_ids VARCHAR[], operation VARCHAR
);
"""
MIGRATIONS = [_FIRST_TABLES]

# Every table with rows that belong to one memory, and the column that names it.
MEMORY_TABLES = {
    **dict.fromkeys(("documents", "session_details", "events", "analyses", "feature_values"), "id"),
    **dict.fromkeys(("entity_mentions", "inherited", "choices", "tags", "commit_details"), "id"),
    **dict.fromkeys(("commit_files", "links"), "id"),
    "labels": "session_id",
}

# Views hold no data, so they are made afresh after any migration.
_VIEWS = """
CREATE OR REPLACE VIEW candidates AS
WITH chosen AS (
    SELECT id,
        max(value) FILTER (name = 'space') AS space,
        max(value) FILTER (name = 'threshold')::DOUBLE AS threshold,
        max(value) FILTER (name = 'archived')::BOOLEAN AS archived
    FROM choices GROUP BY id
), own_tags AS (
    SELECT id, list(tag) FILTER (NOT removed) AS tags, list(tag) FILTER (removed) AS removed FROM tags GROUP BY id
), described AS (
    SELECT id, d.kind, a.title, a.summary, f.project, f.project_id,
        coalesce(c.space, f.space, 'default') AS space,
        list_sort(list_distinct(list_filter(
            list_concat([f.project_name], a.tags, t.tags), lambda tag: list_contains(t.removed, lower(tag)) IS NOT TRUE
        ))) AS tags,
        a.topics, a.files, a.importance_score, d.created_at, s.transcript_path, s.client, s.native_id,
        d."user", d.host, d.folder,
        coalesce(c.threshold, f.threshold, (SELECT max(value)::DOUBLE FROM state WHERE name = 'threshold'))
            AS threshold,
        coalesce(c.archived, false) AS archived,
        id IN (SELECT id FROM inherited WHERE is_copy UNION ALL SELECT id FROM links WHERE relation = 'replaced_by')
            AS is_copy
    FROM documents d JOIN analyses a USING (id)
    LEFT JOIN session_details s USING (id) LEFT JOIN chosen c USING (id) LEFT JOIN own_tags t USING (id)
    LEFT JOIN folders f USING (folder)
)
SELECT *, importance_score >= threshold AND NOT archived AND NOT is_copy AS stored FROM described;

CREATE OR REPLACE VIEW memories AS SELECT * FROM candidates WHERE stored;

CREATE OR REPLACE VIEW own_events AS SELECT * FROM events ANTI JOIN inherited USING (id, key);

CREATE OR REPLACE VIEW messages AS
SELECT id AS session_id, turn, role, text, "at" AS created_at
FROM own_events WHERE role IN ('user', 'assistant', 'plan');

CREATE OR REPLACE VIEW tool_calls AS
SELECT id AS session_id, turn, tool AS name, action, file, nullif(text, '') AS command, exit_code, error, commits,
    "at" AS created_at
FROM own_events WHERE role = 'tool';

CREATE OR REPLACE VIEW usage AS
SELECT id AS session_id, model, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, "at" AS created_at
FROM own_events WHERE role = 'usage';

CREATE OR REPLACE VIEW sessions AS
WITH counted AS (
    SELECT id, count(*) FILTER (role = 'user') AS prompts, count(*) FILTER (role = 'assistant') AS replies,
        count(*) FILTER (role = 'tool') AS tool_calls
    FROM own_events GROUP BY id
)
SELECT id AS session_id, s.client, s.native_id, c.project, c.project_id, c.space, s.cwd, s.branch, s.transcript_path,
    c.created_at AS started_at, s.ended_at, coalesce(prompts, 0) AS prompts, coalesce(replies, 0) AS replies,
    coalesce(tool_calls, 0) AS tool_calls, c.title, c.importance_score, c.threshold, c.stored,
    CASE WHEN c.stored THEN id END AS memory_id, c."user", c.host
FROM session_details s JOIN candidates c USING (id) LEFT JOIN counted USING (id);

CREATE OR REPLACE VIEW features AS SELECT id AS session_id, name, value FROM feature_values;

CREATE OR REPLACE VIEW entities AS SELECT id AS session_id, kind, text, mentions FROM entity_mentions;

CREATE OR REPLACE VIEW commits AS
WITH counted AS (
    SELECT id, count(*) AS files_changed, sum(insertions)::BIGINT AS insertions, sum(deletions)::BIGINT AS deletions
    FROM commit_files GROUP BY id
)
SELECT id, hash, c.project, c.project_id, c.space, c."user" AS author, c.created_at, committed_at, c.title AS subject,
    d.body AS message, parents, is_bot, c.files, coalesce(files_changed, 0) AS files_changed,
    coalesce(insertions, 0) AS insertions, coalesce(deletions, 0) AS deletions, c.importance_score, c.stored,
    CASE WHEN c.stored THEN id END AS memory_id, id IN (SELECT id FROM links WHERE relation = 'reverted_by') AS reverted
FROM commit_details JOIN candidates c USING (id) JOIN documents d USING (id) LEFT JOIN counted USING (id)
WHERE NOT c.is_copy;

CREATE OR REPLACE VIEW memory_links AS
SELECT l.id,
    list_sort(list({'relation': relation, 'id': target, 'label': concat_ws(' ', c.hash[:7], a.title)})) AS links
FROM links l JOIN analyses a ON a.id = target LEFT JOIN commit_details c ON c.id = target
WHERE relation != 'replaced_by' GROUP BY l.id;
"""


def version_of(db: duckdb.DuckDBPyConnection) -> int:
    """Refuses a warehouse that a newer release wrote."""
    try:
        [(version,)] = db.execute("SELECT count(*) FROM migrations").fetchall()
    except duckdb.CatalogException:
        return 0
    if version > len(MIGRATIONS):
        raise BackloreError("this store was written by a newer Backlore and is left untouched; upgrade Backlore")
    return int(version)


def migrate(db: duckdb.DuckDBPyConnection) -> None:
    """Bring the warehouse up to date in one transaction."""
    if (version := version_of(db)) == len(MIGRATIONS):
        return
    db.begin()
    db.execute("CREATE TABLE IF NOT EXISTS migrations (version INTEGER, applied_at TIMESTAMP)")
    for number, migration in enumerate(MIGRATIONS[version:], version + 1):
        db.execute(migration)
        db.execute(f"INSERT INTO migrations VALUES ({number}, utc_now())")
    db.execute(_VIEWS)
    db.commit()
