-- One row a file of one checkpoint.
SELECT (path, content) FROM inventories WHERE run_id = $run_id AND checkpoint = $checkpoint
