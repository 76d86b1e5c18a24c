-- The handovers and takeovers of every decoded route, by the home's recipe.
SELECT * FROM route_files('events')
