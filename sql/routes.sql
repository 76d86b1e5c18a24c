-- Every route of the corpus as it is now, with its status and the reason for it.
SELECT route_id, contributor_id, vehicle_model, source_path, status, reason, duration_s::DOUBLE AS duration_s, notes,
    ingested_at::TIMESTAMP AS ingested_at
FROM ledger_routes()
