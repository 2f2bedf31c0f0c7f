-- One row a paired test. Of two that test the same thing, the later comes last.
FROM comparisons ORDER BY run_id, kind, attempt, checkpoint, length(name), name
