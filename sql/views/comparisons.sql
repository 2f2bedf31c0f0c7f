-- One row a paired test, as of its last completed look.
SELECT * EXCLUDE (source) REPLACE (coalesce(nothing_scored, false) AS nothing_scored)
FROM landed.comparisons ORDER BY run_id, name
