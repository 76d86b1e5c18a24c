-- The driver_state stream of every decoded route, at its native rate.
SELECT * FROM route_files('driver_state')
