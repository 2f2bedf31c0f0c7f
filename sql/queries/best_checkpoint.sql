-- One row: the best checkpoint. Of equally good ones the earliest wins, as it has the least to carry.
-- When only the ends are measured, it is the last checkpoint that gained the most.
WITH candidates AS (
    SELECT run_id, checkpoint, wins / games AS score
    FROM curves JOIN runs USING (run_id) WHERE games > 0 AND measure = 'every'
    UNION ALL
    SELECT run_id, checkpoints_completed - 1, (
        SELECT arg_max(difference_points, attempt) FROM comparisons
        WHERE kind = 'ends' AND comparisons.run_id = runs.run_id
    )
    FROM runs WHERE measure = 'ends'
)
SELECT run_id, checkpoint AS number FROM candidates
WHERE run_id IN (SELECT unnest($run_ids))
ORDER BY round(score, 9) DESC NULLS LAST, checkpoint, run_id LIMIT 1
