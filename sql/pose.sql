-- The driver's keypoints twice a second, as shares of the whole cabin frame; null where nobody is seen.
SELECT * FROM route_files('features/pose')
