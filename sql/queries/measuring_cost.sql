-- One row: what it cost to measure one lineage.
SELECT coalesce(sum(cost_usd) FILTER (phase IN ('eval', 'final')), 0) AS evaluation_usd,
    coalesce(sum(cost_usd) FILTER (phase = 'judge'), 0) AS judge_usd
FROM calls WHERE run_id = $run_id
