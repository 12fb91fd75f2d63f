-- A prompt, other than the first, that opens with an objection or that the reply opens by giving way to.
CREATE OR REPLACE VIEW corrections WITH (defer_binding) AS
WITH exchanges AS (
    SELECT session_id, turn, role, text, created_at, lower(text[:200]) AS opening,
        lead(if(role = 'assistant', lower(text[:80]), NULL)) OVER (PARTITION BY session_id ORDER BY turn) AS answer,
        min(turn) FILTER (role = 'assistant') OVER (PARTITION BY session_id) AS first_reply
    FROM messages
)
SELECT session_id, turn, text, created_at FROM exchanges
WHERE role = 'user' AND turn > first_reply AND NOT contains(opening, ' → ') AND (
    regexp_matches(replace(opening, '’', ''''),
        '^(no|nope|wait|stop|wrong)( no)*[,.!—-] *\w|^(please |no |ok,? )?(don''?t|do not|revert|undo|stop \w+ing)\b'
        || '|\b(that|this|it)(''s| is) (still )?(wrong|incorrect|not (what|right|correct|how))\b|\bnot what i\b'
        || '|\bi (said|meant|told you|didn''t (ask|say|want|mean)|don''t want)\b|\bwhy (did|are|would) you\b'
        || '|\byou (forgot|missed|broke|didn''t|shouldn''t|should have|were supposed)\b'
        || '|\bstill (not |fail|broken|wrong|doesn''t|isn''t)|^(that |this |it )?(didn''t|doesn''t|does not) work'
        || '|^(いや|いえ|違|ちがう|아니|不对|不是|错了|不要)|ではなく|じゃなく|やめて|戻して|하지 ?마|말고|틀렸|我说的是')
    OR regexp_matches(replace(answer, '’', ''''),
        '^(\w+[,.!] )?(you''re|you are) (\w+ )?(right|correct)|^(good catch|fair point|my (mistake|bad|apologies)|sorry|i apologi)'
        || '|^(おっしゃる|ご指摘|失礼|すみません|申し訳|맞습니다|죄송|你说得对|抱歉)')
);

CREATE OR REPLACE VIEW session_outcomes WITH (defer_binding) AS
WITH counted AS (
    SELECT id AS session_id, count(*) FILTER (role = 'user') AS prompts,
        count(*) FILTER (stopped = 'interrupted') AS interruptions, count(*) FILTER (stopped = 'declined') AS declined,
        count(*) FILTER (action = 'command' AND exit_code IS NOT NULL) AS commands,
        count(*) FILTER (action = 'command' AND exit_code != 0) AS failed_commands
    FROM own_events GROUP BY id
), corrected AS (
    SELECT session_id, count(*) AS corrections FROM corrections GROUP BY session_id
), by_model AS (
    SELECT session_id, model, sum(output_tokens) FILTER (NOT subagent) AS output, sum(cost_usd) AS cost_usd,
        count(*) FILTER (cost_usd IS NULL) AS unpriced
    FROM usage GROUP BY session_id, model
), spent AS (
    SELECT session_id, arg_max(model, (coalesce(output, -1), model)) AS model, sum(cost_usd) AS cost_usd,
        sum(unpriced)::BIGINT AS unpriced_requests
    FROM by_model GROUP BY session_id
), printed AS (
    -- The transcript shows commits whose repository is not in the store. An amended one is not another.
    SELECT session_id, count(DISTINCT hash) AS printed_commits
    FROM (SELECT session_id, unnest(string_split(commits, ' ')) AS hash FROM tool_calls WHERE NOT contains(command, '--amend'))
    GROUP BY session_id
), traced AS (
    SELECT l.id AS session_id, count(*) AS traced_commits, count(*) FILTER (on_main) AS commits_on_main,
        count(*) FILTER (reverted) AS commits_reverted
    FROM links l JOIN commits c ON c.id = l.target WHERE relation = 'made' GROUP BY l.id
)
SELECT session_id, project, project_id, space, client, model, "user", created_at AS started_at, active_at AS ended_at,
    coalesce(COLUMNS('^(prompts|corrections|interruptions|declined|commands|failed_commands)$'), 0),
    greatest(traced_commits, printed_commits, 0) AS commits,
    coalesce(COLUMNS('^(traced_commits|commits_on_main|commits_reverted|unpriced_requests)$'), 0), cost_usd
FROM (SELECT id AS session_id, * FROM candidates WHERE kind = 'session' AND NOT is_copy)
LEFT JOIN counted USING (session_id) LEFT JOIN corrected USING (session_id) LEFT JOIN spent USING (session_id)
LEFT JOIN printed USING (session_id) LEFT JOIN traced USING (session_id);

-- Sums any table of session outcomes. A month is that of the session's start.
CREATE OR REPLACE MACRO outcomes_of(chosen_table) AS TABLE
WITH grouped AS (
    SELECT *, unnest(['all', 'project', 'model', 'client', 'user', 'month']) AS dimension,
        unnest(['all', project, model, client, "user", strftime(started_at, '%Y-%m')]) AS name
    FROM query_table(chosen_table)
), summed AS (
    SELECT dimension, name, count(*) AS sessions, count(*) FILTER (commits > 0) AS sessions_with_commits,
        sum(COLUMNS('^(prompts|corrections|interruptions|declined|.*commands|.*commits.*|unpriced_requests)$'))::BIGINT,
        sum(cost_usd) AS cost_usd,
        sum(cost_usd) FILTER (unpriced_requests = 0)
            / nullif(sum(commits) FILTER (unpriced_requests = 0 AND cost_usd IS NOT NULL), 0) AS cost_per_commit
    FROM grouped GROUP BY dimension, name
)
SELECT *, corrections / nullif(prompts, 0) AS correction_rate,
    (interruptions + declined) / nullif(prompts, 0) AS interruption_rate,
    failed_commands / nullif(commands, 0) AS failure_rate, sessions_with_commits / sessions AS commit_rate,
    commits_on_main / nullif(traced_commits, 0) AS main_rate, commits_reverted / nullif(traced_commits, 0) AS revert_rate
FROM summed;

CREATE OR REPLACE VIEW outcomes WITH (defer_binding) AS FROM outcomes_of('session_outcomes');
