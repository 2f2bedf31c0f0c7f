-- One row a scored episode, whatever it was played for. A score of 1 is 100 points.
-- An imported study has only the published views, so those are the source where they can be.
WITH played AS (
    SELECT
        run_id, checkpoint, game_id, item_id, score, end_reason, split, checkpoint_complete,
        if(split IN ('id', 'ood'), 'eval', split) AS purpose
    FROM games
    UNION ALL BY NAME
    SELECT run_id, checkpoint, game_id, item_id, score, end_reason, 'ablation' AS purpose, arm AS side
    FROM ablation_games
    UNION ALL BY NAME
    SELECT
        run_id, checkpoint, episode AS game_id, item.id AS item_id, score, end_reason, split,
        purpose, arm AS side
    FROM landed.episodes
    WHERE item IS NOT NULL AND purpose NOT IN ('train', 'eval', 'final', 'closing', 'ablation')
)

SELECT
    played.run_id,
    played.checkpoint,
    played.purpose,
    coalesce(played.split, runs.scored_split) AS split,
    episodes.variant.inventory AS variant,
    played.side,
    played.game_id,
    played.item_id,
    coalesce(
        (played.score - runs.score_scale[1]) / (runs.score_scale[2] - runs.score_scale[1]),
        played.score
    ) AS score,
    played.end_reason = 'finished' AS finished,
    coalesce(played.checkpoint_complete AND played.split = runs.scored_split, false) AND (
        -- A training item is unseen only the first time that a lineage plays it.
        runs.measure <> 'ends' OR 1 = row_number() OVER (
            PARTITION BY played.run_id, played.split, played.item_id
            ORDER BY played.checkpoint, played.purpose <> 'train', played.game_id
        )
    ) AS in_curve
FROM played
JOIN runs USING (run_id)
LEFT JOIN landed.episodes ON episodes.run_id = played.run_id AND episodes.episode = played.game_id
