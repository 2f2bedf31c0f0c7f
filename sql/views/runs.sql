-- One row a lineage.
WITH money AS (
    SELECT
        run_id,
        sum(cost_usd::DECIMAL(28, 14)) AS billed_usd,
        sum(learning_cost_usd::DECIMAL(28, 14)) AS learning_cost_usd,
        sum(reserved_usd::DECIMAL(28, 14)) FILTER (cost_usd IS NULL) AS possibly_billed_usd
    FROM calls
    GROUP BY run_id
),

completed AS (
    SELECT run_id, count(*) AS checkpoints
    FROM landed.closed
    GROUP BY run_id
),

own_agent AS (
    SELECT run_id, count_if(unmetered) AS unmetered, bool_or(saw_inventory) AS saw_inventory
    FROM landed.episodes
    GROUP BY run_id
),

untested AS (
    SELECT run_id FROM landed.lineages
    LEFT JOIN completed USING (run_id)
    WHERE CASE
        WHEN lineages.measure = 'compare'
            THEN (SELECT bool_and(finished) IS NOT TRUE FROM comparisons WHERE kind = 'compare')
        WHEN lineages.measure = 'ends' OR lineages.has_closing_test THEN NOT EXISTS (
            FROM comparisons
            WHERE kind = 'ends' AND finished AND comparisons.run_id = lineages.run_id
                AND comparisons.checkpoint = completed.checkpoints - 1
        )
    END
)

SELECT
    run_id,
    lineages.game,
    lineages.model,
    lineages.provider,
    lineages.effort,
    lineages.reflect_effort,
    lineages.reflection_feedback,
    CASE lineages.held_out WHEN 'fixed' THEN 'pooled' ELSE 'fresh' END AS openings,
    lineages.rounds,
    lineages.games_per_checkpoint,
    -- The published layout has these two columns. An environment may mean anything by such keys.
    [level::BIGINT FOR level IN json_extract(lineages.settings, '$.environment.levels[*]')
        IF regexp_full_match(level, '-?\d{1,18}')] AS train_id_levels,
    [level::BIGINT FOR level IN json_extract(lineages.settings, '$.environment.ood_levels[*]')
        IF regexp_full_match(level, '-?\d{1,18}')] AS ood_levels,
    lineages.actor_max_calls,
    lineages.reflection_max_calls,
    lineages.reflection_max_attempts,
    coalesce(completed.checkpoints, 0) AS checkpoints_completed,
    CASE
        WHEN coalesce(completed.checkpoints, 0) <= lineages.rounds OR run_id IN (FROM untested)
            THEN lineages.stopped
    END AS stopped,
    coalesce(money.billed_usd, 0)::DOUBLE AS billed_usd,
    coalesce(money.learning_cost_usd, 0)::DOUBLE AS learning_cost_usd,
    fits.plasticity,
    'report.html' AS report,
    lineages.note,
    lineages.study,
    lineages.condition,
    lineages.api,
    lineages.harness,
    lineages.harness_version,
    lineages.simulated,
    lineages.scored_split,
    lineages.score_scale,
    lineages.budget_usd,
    lineages.own_cases,
    lineages.failure_guide,
    coalesce(money.possibly_billed_usd, 0)::DOUBLE AS possibly_billed_usd,
    lineages.settings,
    lineages.learner,
    lineages.measure,
    run_id IN (FROM untested) AS awaits_test,
    coalesce(lineages.learner_model, lineages.model) AS learner_model,
    coalesce(own_agent.unmetered, 0)::BIGINT AS unmetered_episodes,
    own_agent.saw_inventory,
    coalesce(lineages.environment, lineages.game) AS environment,
    lineages.toolchain,
    lineages.learned_on,
    lineages.learned_by,
    lineages.inherited_cost_usd
FROM landed.lineages
LEFT JOIN money USING (run_id)
LEFT JOIN completed USING (run_id)
LEFT JOIN own_agent USING (run_id)
LEFT JOIN landed.fits USING (run_id)
ORDER BY run_id
