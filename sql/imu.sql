-- The imu stream of every decoded route, at its native rate.
SELECT * FROM route_files('imu')
