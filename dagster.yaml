# Dagster's settings. Baton copies them into each home, where an edited copy is left alone.
telemetry:
  enabled: false

# What a step prints can name a source file, and a withdrawal could not erase it from Dagster's storage.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

# One run already uses every core.
concurrency:
  runs:
    max_concurrent_runs: 2
