-- One row a held-out answer of a completed checkpoint. This view is internal.
WITH answers AS (
    FROM cases
    WHERE split = 'id' AND checkpoint_complete
        AND run_id IN (SELECT run_id FROM runs WHERE measure = 'every')
    UNION ALL
    SELECT cases.* REPLACE (end_games.run_id AS run_id, end_games.checkpoint AS checkpoint)
    FROM end_games
    JOIN cases ON cases.run_id = end_games.played_by AND cases.game_id = end_games.game_id
)

SELECT *,
    checkpoint = min(checkpoint) OVER (PARTITION BY run_id) AS is_first,
    checkpoint = max(checkpoint) OVER (PARTITION BY run_id) AS is_last
FROM answers
