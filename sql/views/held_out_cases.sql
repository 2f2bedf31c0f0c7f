-- One row a held-out answer of a completed checkpoint. This view is internal.
SELECT *,
    checkpoint = min(checkpoint) OVER (PARTITION BY run_id) AS is_first,
    checkpoint = max(checkpoint) OVER (PARTITION BY run_id) AS is_last
FROM cases WHERE split = 'id' AND checkpoint_complete
