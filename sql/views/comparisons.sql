-- One row a paired test, as of its last completed look.
SELECT * EXCLUDE (source) FROM landed.comparisons ORDER BY run_id, name
