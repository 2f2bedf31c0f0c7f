-- One row a purpose of calls.
SELECT phase, count(*) AS calls, coalesce(sum(cost_usd), 0) AS billed_usd,
    sum(learning_cost_usd) AS learning_cost_usd,
    sum(cached_input_tokens) / nullif(sum(input_tokens), 0) AS cached_share
FROM calls GROUP BY phase ORDER BY billed_usd DESC, phase
