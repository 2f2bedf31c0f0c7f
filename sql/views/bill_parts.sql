-- One row a part of a lineage's bill. Every call is in exactly one part. This view is internal.
SELECT
    run_id,
    CASE
        WHEN phase IN (FROM landed.learning_purposes)
            THEN if(checkpoint < checkpoints_completed - 1, 'learning', 'unused_training')
        WHEN phase IN ('eval', 'final', 'production', 'closing', 'seen') THEN 'measuring'
        WHEN phase = 'judge' THEN 'judge'
        ELSE 'other'
    END AS part,
    coalesce(sum(cost_usd), 0) AS billed_usd
FROM calls
JOIN (SELECT run_id, checkpoints_completed FROM runs) USING (run_id)
GROUP BY ALL
