-- One row a rule that covers failures in several episodes.
SELECT rule, count(DISTINCT game_id) AS games, avg((bucket = 'used')::INT) > 0.5 AS used,
    bool_and(in_prompt) AS in_prompt
FROM (SELECT *, unnest(covering) AS rule FROM decisions WHERE run_id = $run_id)
GROUP BY rule HAVING games >= $least_games ORDER BY games DESC, rule
