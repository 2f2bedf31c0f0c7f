-- One row an episode of a lineage's finished test of the ends. This view is internal.
-- The lineages of a condition share checkpoint 0's episodes, which `played_by` has paid for.
WITH tests AS (
    SELECT
        run_id, study, condition, checkpoint, identical,
        name || '_' AS last_prefix,
        concat('ends_', attempt, '_000_') AS first_prefix
    FROM comparisons
    JOIN runs USING (run_id)
    WHERE kind = 'ends' AND finished AND checkpoint = checkpoints_completed - 1
    QUALIFY attempt = max(attempt) OVER (PARTITION BY run_id)
),

played AS (
    SELECT run_id AS played_by, study, condition, game_id
    FROM games
    JOIN runs USING (run_id)
    WHERE split = if(measure = 'ends', 'id', 'closing')
)

SELECT run_id, 0 AS checkpoint, played_by, game_id
FROM tests JOIN played USING (study, condition)
WHERE starts_with(game_id, first_prefix)
UNION
SELECT run_id, checkpoint, played_by, game_id
FROM tests JOIN played USING (study, condition)
WHERE if(identical, starts_with(game_id, first_prefix), played_by = run_id AND starts_with(game_id, last_prefix))
