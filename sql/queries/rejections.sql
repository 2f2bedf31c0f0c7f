-- One row a round of learning, with the first errors of its rejected attempts, and its note.
SELECT checkpoint,
    flatten(list([left(error, 500) FOR error IN coalesce(errors, [])[:3]] ORDER BY attempt)) AS rejections,
    last(note ORDER BY attempt) AS note
FROM reflections WHERE run_id = $run_id GROUP BY checkpoint ORDER BY checkpoint
