-- One row a function of the inventory that has run since a checkpoint.
SELECT DISTINCT unnest(functions) FROM decisions WHERE run_id = $run_id AND checkpoint >= $since
