-- Every score of every stored run. The row whose seed is null holds the mean over seeds.
SELECT * FROM version_files('runs/*/metrics.parquet')
