-- The vehicle_dynamics stream of every decoded route, at its native rate.
SELECT * FROM route_files('vehicle_dynamics')
