-- One row a completed checkpoint: the score that the verdict rests on. `fit` reads these columns.
-- Scores without bounds are rescaled so that 1 is 100 points, and only they have a variance.
WITH unbounded AS (
    SELECT run_id, checkpoint, sum(score) AS wins, coalesce(var_samp(score), 0) AS variance
    FROM item_scores
    JOIN runs USING (run_id)
    WHERE in_curve AND runs.score_scale IS NOT NULL
    GROUP BY run_id, checkpoint
)

SELECT
    run_id,
    checkpoint,
    checkpoints.learning_cost_usd,
    coalesce(
        unbounded.wins,
        if(runs.scored_split = 'train', checkpoints.train_wins, checkpoints.id_wins)
    ) AS wins,
    if(runs.scored_split = 'train', checkpoints.train_games, checkpoints.id_games) AS games,
    unbounded.variance,
    checkpoints.learning_tokens
FROM checkpoints
JOIN runs USING (run_id)
LEFT JOIN unbounded USING (run_id, checkpoint)
ORDER BY run_id, checkpoint
