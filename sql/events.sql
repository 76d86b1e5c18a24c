-- The handovers and takeovers of every decoded route, by the home's recipe.
SELECT * FROM route_files('events')
-- A route that has not been ingested since format 1 has no trigger yet.
UNION ALL BY NAME SELECT NULL::VARCHAR AS trigger WHERE false
