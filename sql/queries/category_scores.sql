-- One row a held-out case at the first or the last checkpoint.
SELECT run_id, checkpoint, item_id, category AS side, avg(score) AS score
FROM held_out_cases WHERE run_id = $run_id AND (is_first OR is_last) GROUP BY ALL ORDER BY ALL
