-- Each version's windows for handover, takeover and anticipation.
SELECT * FROM version_files('transition_windows/*.parquet')
