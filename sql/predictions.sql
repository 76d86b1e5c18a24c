-- The stored score of each val and test window, for every run in `metrics` and every seed.
-- `fold` is null outside a cross-validation. An action window has a row for each `action`, which is otherwise null.
WITH runs AS (
    SELECT DISTINCT version, run, model, task, scheme FROM version_files('runs/*/metrics.parquet')
), outputs AS (
    UNPIVOT (SELECT * FROM run_files('runs/*-*/**/seed-*/*.parquet'))
    ON COLUMNS(* EXCLUDE (version, file, window_id)) INTO NAME output VALUE value
), scores AS (
    SELECT version, window_id, value AS score, nullif(output, 'score') AS action,
        split_part(file, '/', 1) AS run,
        regexp_extract(file, '(\w+)\.parquet$', 1) AS sampling,
        regexp_extract(file, '/seed-(\d+)/', 1)::BIGINT AS seed,
        try_cast(regexp_extract(file, '/fold-(\d+)/', 1) AS BIGINT) AS fold,
        split_part(window_id, '-', 1) AS route_id
    FROM outputs
), fixed AS (
    SELECT * FROM version_files('splits.parquet')
), folds AS (
    SELECT version, route_id, part, split_part(file, '/', 1) AS run,
        try_cast(regexp_extract(file, '/fold-(\d+)/', 1) AS BIGINT) AS fold
    FROM run_files('runs/*/fold-*/splits.parquet')
)
SELECT version, run, model, task, if(task = 'action', NULL, sampling) AS sampling, seed,
    if(fold IS NULL, fixed.part, folds.part) AS part, fold, route_id, window_id, action, score
FROM scores
JOIN runs USING (version, run)
LEFT JOIN fixed USING (version, scheme, route_id)
LEFT JOIN folds USING (version, run, fold, route_id)
