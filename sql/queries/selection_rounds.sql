-- One row an edit that a selection rule decided on.
FROM rounds WHERE rule <> 'valid' ORDER BY run_id, checkpoint
