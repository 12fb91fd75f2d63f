CREATE OR REPLACE VIEW usage AS
SELECT id AS session_id, model, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, "at" AS created_at
FROM own_events WHERE role = 'usage';
