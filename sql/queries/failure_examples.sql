-- One row a recent failure, up to three for each bucket.
SELECT game_id, decision, bucket, action, evidence, left(position, 2000) AS position, read, ran, loaded
FROM decisions WHERE run_id = $run_id AND failed
QUALIFY row_number() OVER (PARTITION BY bucket ORDER BY checkpoint DESC, game_id, decision) <= 3
ORDER BY bucket, game_id, decision
