-- One row a diagnosed checkpoint of one lineage.
FROM reuse WHERE run_id = $run_id
