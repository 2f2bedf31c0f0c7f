-- One row a lineage. Controls go last, so that a difference reads as the effect of feedback.
SELECT *, coalesce('none' IN (reflection_feedback, learner), false) AS is_control
FROM runs ORDER BY study, game, is_control, run_id
