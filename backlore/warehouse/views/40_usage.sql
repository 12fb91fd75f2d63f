-- The cost is at the user's own price, else what the client recorded, else at the list price, else null.
CREATE OR REPLACE VIEW usage WITH (defer_binding) AS
WITH requests AS (
    SELECT id AS session_id, model, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens,
        "at" AS created_at, coalesce(cache_write_1h_tokens, 0) AS cache_write_1h_tokens,
        coalesce(subagent, false) AS subagent, nullif(cost_usd, 0) AS recorded,
        coalesce(input_tokens, 0)::BIGINT + coalesce(cache_read_tokens, 0) + coalesce(cache_write_tokens, 0) AS size,
        coalesce("at", TIMESTAMP '9999-01-01') AS priced_at -- the latest price, when the time is not known
    FROM own_events WHERE role = 'usage'
), priced AS (
    SELECT r.*, CASE WHEN p.source = 'settings' OR recorded IS NULL THEN p.source ELSE 'client' END AS price_source,
        (
            coalesce(input_tokens, 0) * p.input + output_tokens * p.output + coalesce(cache_read_tokens, 0) * cache_read
            + greatest(cache_write_tokens - cache_write_1h_tokens, 0) * cache_write + cache_write_1h_tokens * cache_write_1h
        ) / 1e6 AS calculated
    FROM requests r LEFT JOIN prices p ON p.model = r.model
        AND priced_at::DATE >= from_date AND priced_at::DATE < to_date AND size >= from_tokens AND size < to_tokens
        AND epoch_ms(priced_at) // 60000 % 1440 BETWEEN from_minute AND to_minute - 1
)
SELECT * EXCLUDE (recorded, size, priced_at, price_source, calculated),
    CASE WHEN price_source = 'client' THEN recorded WHEN size + output_tokens = 0 THEN 0 ELSE calculated END AS cost_usd,
    price_source
FROM priced;

-- A subagent's tokens count even if its parent's transcript was never seen. They then have no project.
CREATE OR REPLACE VIEW usage_details WITH (defer_binding) AS
SELECT u.* REPLACE (coalesce(u.created_at, c.created_at) AS created_at), project, project_id, space, client, "user"
FROM usage u LEFT JOIN candidates c ON id = session_id
WHERE id IS NOT NULL OR session_id NOT IN (SELECT id FROM documents);
