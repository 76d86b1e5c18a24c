-- Each version's parts. A route that a scheme leaves out has no row.
SELECT * FROM version_files('splits.parquet')
