-- One row a reflection attempt that has been validated.
SELECT
    episodes.run_id,
    lineages.game,
    episodes.checkpoint,
    episodes.attempt,
    episodes.model_calls AS calls,
    len(episodes.errors) = 0 AS accepted,
    episodes.errors,
    episode_usage.usage,
    episodes.messages,
    episodes.truncated_replies,
    episodes.system AS system_prompt,
    episodes.note
FROM landed.episodes
JOIN landed.lineages USING (run_id)
LEFT JOIN episode_usage USING (run_id, episode)
WHERE episodes.purpose = 'reflect'
