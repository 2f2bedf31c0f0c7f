-- One row: the variance of an episode's score, if the scores have no bounds.
SELECT avg(variance) FROM curves
