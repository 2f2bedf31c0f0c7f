-- One row a completed checkpoint.
FROM checkpoints ORDER BY run_id, checkpoint
