-- One row a category of cases, the most harmful first.
SELECT category, count(*) FILTER (is_last) AS cases, avg(harm) AS harm,
    100 * avg(score) FILTER (is_first) AS before, 100 * avg(score) FILTER (is_last) AS after
FROM held_out_cases WHERE run_id = $run_id
GROUP BY category ORDER BY harm DESC NULLS LAST, cases DESC, category
