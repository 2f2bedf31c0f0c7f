-- One row an answer, with an empty column for a person's verdict.
SELECT run_id, game_id, checkpoint, split, case_id, input, label, answer, score, '' AS verdict
FROM cases WHERE NOT blind ORDER BY run_id, checkpoint, game_id
