-- One row: what it cost to measure one lineage.
SELECT coalesce(sum(billed_usd) FILTER (part = 'measuring'), 0) AS evaluation_usd,
    coalesce(sum(billed_usd) FILTER (part = 'judge'), 0) AS judge_usd
FROM bill_parts WHERE run_id = $run_id
