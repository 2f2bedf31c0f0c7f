-- One row a lineage, with the games that the page shows. A win and a loss from each end come first.
WITH ranked AS (
    SELECT run_id, game_id, checkpoint IN (0, max(checkpoint) OVER (PARTITION BY run_id)) AS at_an_end,
        row_number() OVER (PARTITION BY run_id, checkpoint, split, score > 0 ORDER BY game_id) AS nth
    FROM games WHERE NOT blind
),
placed AS (
    SELECT *, row_number() OVER (ORDER BY nth, at_an_end DESC, hash(run_id, game_id)) AS place FROM ranked
)
SELECT (run_id, list(game_id ORDER BY place)) FROM placed WHERE place <= $most GROUP BY run_id
