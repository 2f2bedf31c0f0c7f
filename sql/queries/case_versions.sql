-- One row a checkpoint of a study of cases.
SELECT checkpoint, 100 * avg(score) AS score, count(*) AS cases, 
    if(count(cost_usd) = count(*), avg(cost_usd), NULL) AS usd_per_case,
    avg(tokens) AS tokens_per_case, 100 * sum(harm * (1 - score)) / count(*) AS harm_per_100,
    count_if(blind) AS blind_cases
FROM held_out_cases WHERE run_id = $run_id GROUP BY checkpoint ORDER BY checkpoint
