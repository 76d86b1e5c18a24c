-- How many windows, and how many positive ones, each part of each version holds.
SELECT
    version, scheme, task, horizon_s, sampling, part,
    count(*) AS windows,
    count(*) FILTER (label = 1) AS positives,
    avg(label) AS base_rate
FROM version_files('transition_windows/*.parquet') JOIN version_files('splits.parquet') USING (version, route_id)
GROUP BY ALL
ORDER BY ALL
