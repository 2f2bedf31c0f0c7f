-- One row: the mean cost of an episode of one checkpoint, with its judge.
SELECT sum(cost_usd) / count(DISTINCT episode) FILTER (phase <> 'judge') FROM calls
WHERE run_id = $run_id AND checkpoint = $number AND phase IN ('train', 'eval', 'audit', 'judge')
