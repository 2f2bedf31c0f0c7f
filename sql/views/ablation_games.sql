-- One row a scored episode of an ablation.
SELECT
    episodes.run_id,
    lineages.game,
    episodes.checkpoint,
    -- Format 1 recorded no variant. Its "empty" held start_from, and its "fresh" replayed own cases.
    CASE
        WHEN episodes.variant IS NOT NULL THEN episodes.arm
        WHEN episodes.arm = 'empty' AND (lineages.settings ->> 'start_from') IS NOT NULL THEN 'start'
        WHEN episodes.arm = 'fresh' AND lineages.own_cases THEN 'with'
        ELSE episodes.arm
    END AS arm,
    episodes.episode AS game_id,
    episodes.item.actor,
    episodes.item.opening,
    episodes.moves,
    episodes.winner,
    episodes.score,
    episodes.end_reason,
    episodes.model_calls,
    episodes.invalid_submissions,
    episodes.messages,
    episodes.item.id AS item_id,
    episodes."repeat",
    episodes.item.level AS opponent_level,
    episodes.system AS system_prompt
FROM landed.episodes
JOIN landed.lineages USING (run_id)
WHERE episodes.purpose = 'ablation'
