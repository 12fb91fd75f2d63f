-- The lessons that the local model finds in each session. They are derived, so rescoring replaces them.
CREATE TABLE found_lessons (
    id VARCHAR, kind VARCHAR, text VARCHAR, role VARCHAR, turn INTEGER, turns INTEGER[], importance_score DOUBLE,
    standing BOOLEAN
);
