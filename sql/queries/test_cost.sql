-- One row: what one lineage's test of the ends has cost, on average over its attempts.
SELECT coalesce(sum(cost_usd) / (
    SELECT nullif(count(*), 0) FROM comparisons WHERE run_id = $run_id AND kind = 'ends'
), 0)
FROM calls JOIN (SELECT run_id, measure FROM runs) USING (run_id)
WHERE run_id = $run_id AND phase IN (if(measure = 'ends', 'eval', 'closing'), 'production')
