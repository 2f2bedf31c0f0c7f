-- One row a file of a checkpoint's inventory.
WITH files AS (
    SELECT run_id, checkpoint, unnest(files) AS file
    FROM landed.inventories
)

SELECT run_id, lineages.game, files.checkpoint, files.file.path, files.file.content,
    from_base64(files.file.base64) AS bytes
FROM files
JOIN landed.lineages USING (run_id)
