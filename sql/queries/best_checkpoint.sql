-- One row: the best checkpoint. Of equally good ones the earliest wins, as it has the least to carry.
SELECT run_id, checkpoint AS number FROM curves
WHERE games > 0 AND run_id IN (SELECT unnest($run_ids))
ORDER BY round(wins / games, 9) DESC, checkpoint, run_id LIMIT 1
