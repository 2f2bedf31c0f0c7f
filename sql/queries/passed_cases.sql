-- One row an answer, and whether the scorer passed it.
SELECT ((run_id, game_id), score >= 0.5) FROM cases
