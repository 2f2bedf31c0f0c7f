-- One row a lineage. Controls go last, so that a difference reads as the effect of feedback.
FROM runs ORDER BY study, game, reflection_feedback = 'none', run_id
