-- One row an answer to one of the user's cases. A forfeit has no answer.
SELECT
    run_id,
    checkpoint,
    checkpoint_complete,
    split,
    game_id,
    item_id,
    item_data ->> 'id' AS case_id,
    item_data ->> 'input' AS input,
    item_data ->> 'label' AS label,
    coalesce(item_data ->> 'category', 'all') AS category,
    try_cast(item_data ->> 'harm' AS DOUBLE) AS harm,
    coalesce(answer, moves[-1].action) AS answer,
    score,
    feedback,
    usage.cost_usd,
    usage.input_tokens + usage.output_tokens AS tokens,
    fields,
    moves[-1].action AS reply,
    answer_form,
    blind
FROM games
WHERE (item_data ->> 'input') IS NOT NULL
