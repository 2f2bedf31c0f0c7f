-- One row an episode that a verdict rests on.
SELECT run_id, checkpoint, item_id, score, finished FROM item_scores WHERE in_curve ORDER BY ALL
