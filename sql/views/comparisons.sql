-- One row a paired test, as of its last completed look.
SELECT * EXCLUDE (source) REPLACE (
    coalesce(nothing_scored, false) AS nothing_scored,
    coalesce(a_failures, 0) AS a_failures,
    coalesce(b_failures, 0) AS b_failures
)
FROM landed.comparisons ORDER BY run_id, name
