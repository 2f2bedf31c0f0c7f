-- One row a completed checkpoint: its point on the learning curve. `fit` reads these columns.
-- Scores without bounds are rescaled so that 1 is 100 points, and only they have a variance.
WITH by_item AS (
    SELECT
        run_id, checkpoint, sum(score) AS wins, count(*) AS games,
        coalesce(var_samp(score), 0) AS variance
    FROM item_scores
    JOIN runs USING (run_id)
    WHERE in_curve AND (runs.score_scale IS NOT NULL OR runs.measure = 'ends')
    GROUP BY run_id, checkpoint
)

SELECT
    run_id,
    checkpoint,
    checkpoints.learning_cost_usd,
    CASE
        WHEN by_item.wins IS NOT NULL OR runs.measure = 'ends' THEN coalesce(by_item.wins, 0)
        ELSE if(runs.scored_split = 'train', checkpoints.train_wins, checkpoints.id_wins)
    END AS wins,
    CASE
        WHEN runs.measure = 'ends' THEN coalesce(by_item.games, 0)
        ELSE if(runs.scored_split = 'train', checkpoints.train_games, checkpoints.id_games)
    END AS games,
    if(runs.score_scale IS NULL, NULL, by_item.variance) AS variance,
    checkpoints.learning_tokens
FROM checkpoints
JOIN runs USING (run_id)
LEFT JOIN by_item USING (run_id, checkpoint)
ORDER BY run_id, checkpoint
