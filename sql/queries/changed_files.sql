-- One row a file that was added, removed or edited between two checkpoints.
SELECT path FROM inventories WHERE run_id = $run_id AND checkpoint BETWEEN $first AND $last
GROUP BY path HAVING count(*) <= $last - $first OR min(content) <> max(content) ORDER BY path
