CREATE OR REPLACE VIEW failed_commands WITH (defer_binding) AS
SELECT id AS session_id, turn, project, project_id, space, signature, error, command, change, fix, fix_turn, is_direct,
    coalesce("at", created_at) AS created_at
FROM failures ANTI JOIN inherited USING (id, key) JOIN candidates USING (id) WHERE NOT withheld;

-- A fix that two sessions of a project found. Each session gets the words of the first, so that they are one lesson.
CREATE OR REPLACE VIEW fix_lessons WITH (defer_binding) AS
WITH recurring AS (
    SELECT signature, arg_min({'error': error, 'command': command, 'fix': fix}, (created_at, session_id, turn)) AS first,
        change, list({'id': session_id, 'turn': turn, 'fix_turn': fix_turn}) AS sightings
    FROM failed_commands WHERE fix IS NOT NULL AND project_id IS NOT NULL
    GROUP BY project_id, space, signature, change HAVING count(DISTINCT session_id) > 1
), worded AS (
    SELECT signature, unnest(sightings, recursive := true),
        -- A long command's arguments belong to one occasion, so it is an example only where the change needs one.
        format('`{}` fails with "{}". To fix it, {}', regexp_replace(first.command, '^(\S+ \S+ )\S.{50,}', '\1…'),
            first.error, change)
        || if(length(first.fix) > 60 AND NOT contains(change, '…'), '.', format(': `{}`', first.fix)) AS text
    FROM recurring
)
SELECT id, 'trap' AS kind, text, 'tool' AS role, min(turn) AS turn, arg_min([turn, fix_turn], turn) AS turns,
    6.0::DOUBLE AS importance_score, true AS standing, signature
FROM worded GROUP BY id, text, signature;
