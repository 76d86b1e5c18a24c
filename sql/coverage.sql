-- Each version's routes, with the streams, rates and cameras that each one has.
SELECT * FROM version_files('routes.parquet')
