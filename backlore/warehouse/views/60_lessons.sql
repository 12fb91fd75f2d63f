-- Each time that a lesson was stated, before those that say the same are joined.
CREATE OR REPLACE VIEW stated_lessons WITH (defer_binding) AS
WITH found AS (
    FROM found_lessons f
    ANTI JOIN distilled_parts p ON p.id = f.id AND f.turn BETWEEN first_turn AND last_turn
), stated AS (
    SELECT *, 'local' AS source FROM found
    UNION ALL BY NAME SELECT * EXCLUDE (written_at) FROM written_lessons
    UNION ALL BY NAME SELECT * EXCLUDE (signature), 'fix' AS source FROM fix_lessons
), own AS (
    -- A fork's copy of a turn is not a second sighting.
    FROM stated ANTI JOIN (SELECT id, turn FROM events SEMI JOIN inherited USING (id, key)) USING (id, turn)
    QUALIFY row_number() OVER (PARTITION BY id, text ORDER BY importance_score DESC, turn) = 1
), with_decided AS (
    FROM own UNION ALL BY NAME
    SELECT id, kind, text, role, turn, turns, importance_score, standing, source
    FROM lesson_decisions ANTI JOIN own USING (id, text)
)
SELECT 'l' || md5(id || text)[:15] AS sighting_id, id AS session_id, s.* EXCLUDE (id),
    c.project, c.project_id, c.space, c.folder, c."user", c.created_at, c.may_send,
    -- A proposal's note is archived, so that only the lesson shows.
    c.archived AND source != 'proposed' AS archived,
    (hash(coalesce(c.project_id, id), c.space) >> 1)::BIGINT AS scope, (hash(scope, text) >> 1)::BIGINT AS wording
FROM with_decided s JOIN candidates c USING (id) WHERE NOT c.withheld;

CREATE OR REPLACE VIEW lesson_sightings WITH (defer_binding) AS
WITH joined AS (
    SELECT s.*, coalesce(g.head, wording) AS head, d.status, d.edited_text, d.chosen_standing, d.superseded_by,
        d.was_shown, d.decided_at
    FROM stated_lessons s LEFT JOIN wording_groups g USING (wording)
    LEFT JOIN lesson_decisions d ON d.id = s.session_id AND d.text = s.text
)
-- A lesson has the id of its first sighting.
SELECT arg_min(sighting_id, (created_at, turn, sighting_id)) OVER (PARTITION BY head) AS lesson_id, * FROM joined;

-- One row for each lesson, in force or not.
CREATE OR REPLACE VIEW known_lessons WITH (defer_binding) AS
WITH sightings AS MATERIALIZED (FROM lesson_sightings), reverted AS (
    -- Of a session's commits, a lesson's own is the one nearest to it in time.
    SELECT sighting_id FROM (
        FROM sightings SEMI JOIN (FROM links WHERE relation = 'reverted_by') r ON r.id = session_id
        WHERE kind != 'dead_end' AND NOT (kind = 'rule' AND role = 'user')
    ) s
    JOIN links made ON made.id = session_id AND made.relation = 'made' JOIN documents c ON c.id = made.target
    LEFT JOIN events e ON e.id = session_id AND e.turn = s.turn
    GROUP BY sighting_id
    HAVING arg_min(c.id, (abs(epoch(c.created_at) - epoch(coalesce(e."at", s.created_at))), c.id))
        IN (SELECT id FROM links WHERE relation = 'reverted_by')
), gathered AS (
    SELECT lesson_id AS id,
        -- The text that is shown: the one that a person decided on, else a model's, else the likeliest.
        arg_max(
            struct_pack(sighting_id, kind, text, role, source, session_id, turn, turns, quotes, project, project_id, space,
                folder, "user", created_at, may_send),
            (was_shown IS TRUE, NOT archived, source = 'model', importance_score, sighting_id)
        ) AS shown,
        arg_max(struct_pack(status, edited_text, chosen_standing, superseded_by), decided_at) AS decision,
        count(DISTINCT session_id) AS sightings,
        round(least(max(importance_score) + log2(count(DISTINCT session_id)), 10), 1) AS importance_score,
        bool_or(standing) AS standing, max(coalesce(standing_chance, standing::DOUBLE)) AS standing_chance,
        bool_or(role = 'user') AS is_persons, bool_and(archived) AS archived,
        bool_and(sighting_id IN (FROM reverted)) AS is_reverted,
        max(created_at) AS seen_at, max(struct_pack(created_at, turn)) AS latest
    FROM sightings GROUP BY lesson_id
), weighed AS MATERIALIZED (
    SELECT *, importance_score >= threshold OR decision.status IS NOT DISTINCT FROM 'accepted' AS reaches_threshold
    FROM gathered, (SELECT coalesce(max(value)::DOUBLE, 6) AS threshold FROM state WHERE name = 'lesson_threshold')
), rivals AS (
    SELECT a.lesson_id AS id, b.lesson_id AS rival FROM (
        SELECT one, other FROM wording_relations WHERE relation = 'opposed'
        UNION ALL SELECT other, one FROM wording_relations WHERE relation = 'opposed'
    ) JOIN (SELECT DISTINCT lesson_id, wording FROM sightings) a ON a.wording = one
    JOIN (SELECT DISTINCT lesson_id, wording FROM sightings) b ON b.wording = other
    UNION SELECT a.lesson_id, b.lesson_id
    FROM (SELECT lesson_id, unnest([sighting_id] || coalesce(repeats, [])) AS name FROM sightings) a
    JOIN sightings b ON b.replaces = a.name
), overturned AS (
    -- The later word stands, except that an assistant does not overrule a person.
    -- In WHERE, these conditions would have DuckDB compare every lesson with every other.
    SELECT old.id,
        arg_max(new.id, new.latest) FILTER (new.latest > old.latest AND (new.is_persons OR NOT old.is_persons))
            AS overturned_by
    FROM rivals JOIN weighed old USING (id) JOIN weighed new ON new.id = rival
    WHERE new.reaches_threshold AND NOT new.is_reverted AND new.decision.status IS DISTINCT FROM 'rejected'
    GROUP BY old.id
), judged AS (
    SELECT *, coalesce(decision.status, if(is_reverted OR overturned_by IS NOT NULL, 'superseded', 'suggested'))
        AS status
    FROM weighed LEFT JOIN overturned USING (id)
)
SELECT id, shown.kind AS kind, coalesce(decision.edited_text, shown.text) AS text, shown.role AS role,
    coalesce(decision.chosen_standing, standing) AS standing,
    coalesce(decision.chosen_standing::DOUBLE, standing_chance) AS standing_chance,
    status, shown.source AS source, importance_score,
    sightings, shown.project AS project, shown.project_id AS project_id, shown.space AS space, shown.folder AS folder,
    shown."user" AS "user", shown.session_id AS session_id, shown.turn AS turn, shown.turns AS turns,
    coalesce(shown.quotes, []) AS quotes, shown.created_at AS created_at, seen_at, shown.may_send AS may_send,
    decision.edited_text IS NOT NULL AS edited,
    if(status = 'superseded', coalesce(decision.superseded_by, overturned_by), NULL) AS superseded_by,
    shown.sighting_id AS shown_sighting, threshold, reaches_threshold,
    status = 'accepted' OR status = 'suggested' AND reaches_threshold AND NOT archived AS in_force
FROM judged;

-- For people: each sighting that reaches the threshold, and the best one of a lesson that reaches it only in sum.
-- A fix is worked out once from many sessions, none of which states it, so it has one row.
CREATE OR REPLACE VIEW lessons WITH (defer_binding) AS
SELECT l.id, s.session_id, s.kind, if(l.edited, l.text, s.text) AS text, s.role, s.turn, s.turns, s.source, l.standing,
    l.status, l.importance_score, l.sightings, l.project, l.space, s.created_at
FROM lesson_sightings s JOIN known_lessons l ON l.id = s.lesson_id
WHERE reaches_threshold AND l.status != 'rejected' AND (
    s.importance_score >= threshold AND s.source != 'fix' OR s.sighting_id = l.shown_sighting
);
