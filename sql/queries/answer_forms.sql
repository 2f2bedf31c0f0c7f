-- One row for the first checkpoint and one for the last: how the answers stood in the replies.
SELECT
    checkpoint,
    count(*) AS replies,
    count_if(score = 1) AS right_answers,
    count_if(score = 1 AND answer_form = 'within') AS right_not_bare,
    count_if(answer_form = 'none') AS no_answer,
    coalesce(
        list(left(coalesce(reply, ''), 150) ORDER BY game_id)
            FILTER (answer_form = 'none' AND NOT blind), []
    )[:3] AS no_answer_examples
FROM held_out_cases
WHERE run_id = $run_id AND (is_first OR is_last) AND answer_form IS NOT NULL
GROUP BY checkpoint ORDER BY checkpoint
