-- One row for episodes and one for reflections: what each took on average.
WITH units AS (
    SELECT phase = 'reflect' AS reflecting, count(*) AS calls, sum(duration_s) AS seconds,
        sum(input_tokens) AS input, sum(cached_input_tokens) AS cached, sum(output_tokens) AS output
    FROM calls
    WHERE input_tokens IS NOT NULL AND (
        (run_id, episode) IN (SELECT run_id, game_id FROM games)
        OR phase = 'reflect' AND (run_id, checkpoint) IN (SELECT run_id, checkpoint FROM reflections)
    )
    GROUP BY run_id, reflecting, if(phase = 'reflect', checkpoint::VARCHAR, episode)
)
SELECT reflecting, avg(COLUMNS(* EXCLUDE (reflecting))) AS '\0' FROM units GROUP BY reflecting
