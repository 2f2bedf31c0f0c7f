-- One row an episode of a lineage's test of the ends.
SELECT end_games.run_id, end_games.checkpoint, item_id, score, finished
FROM end_games
JOIN item_scores ON item_scores.run_id = played_by AND item_scores.game_id = end_games.game_id
ORDER BY ALL
