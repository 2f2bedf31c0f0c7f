-- One row an item of an ablation's arm.
SELECT run_id, checkpoint, side, item_id, avg(score) AS score
FROM item_scores WHERE purpose = 'ablation' GROUP BY ALL ORDER BY ALL
