-- What each contributor gave, largest first.
SELECT
    contributor_id,
    count(*) AS routes,
    count(*) FILTER (status = 'accepted') AS accepted,
    sum(duration_s::DOUBLE) FILTER (status = 'accepted') / 3600 AS accepted_hours,
    count(DISTINCT vehicle_model) AS vehicle_models
FROM ledger_routes()
GROUP BY contributor_id
ORDER BY accepted_hours DESC, contributor_id
