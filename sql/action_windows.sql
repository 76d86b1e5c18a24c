-- Each version's windows for the action task.
SELECT * FROM version_files('action_windows/*.parquet')
