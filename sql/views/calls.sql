-- One row an attempt to call a model, failed ones too, so cost_usd sums to the whole bill.
-- A null cost_usd means sent and never answered: possibly billed, up to reserved_usd.
SELECT
    reservations.run_id,
    lineages.game,
    reservations.checkpoint,
    reservations.purpose AS phase,
    reservations.episode,
    settlements.usage.input_tokens,
    settlements.usage.cached_input_tokens,
    settlements.usage.cache_write_tokens,
    settlements.usage.output_tokens,
    settlements.cost_usd,
    reservations.reserved_usd,
    -- A fault is billed, but it is the provider's failure and no part of learning.
    CASE
        WHEN reservations.purpose IN (FROM landed.learning_purposes)
            AND settlements.error IS NULL THEN coalesce(settlements.undiscounted_usd, 0)
        ELSE 0
    END AS learning_cost_usd,
    CASE
        WHEN settlements.call_id IS NULL THEN 'unanswered'
        WHEN settlements.error IS NOT NULL THEN 'failed'
        ELSE 'answered'
    END AS status,
    settlements.error,
    coalesce(settlements.truncated, false) AS truncated,
    settlements.model,
    settlements.provider,
    make_timestamp((reservations."at" * 1e6)::BIGINT) AS sent_at,
    settlements."at" - reservations."at" AS duration_s
FROM landed.reservations
JOIN landed.lineages USING (run_id)
-- `plasticity settle` gives a call whose charge was unknown a second settlement.
LEFT JOIN (
    FROM landed.settlements
    WHERE cost_usd IS NOT NULL
        OR call_id NOT IN (SELECT call_id FROM landed.settlements WHERE cost_usd IS NOT NULL)
) AS settlements USING (call_id)
