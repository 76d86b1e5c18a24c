# Dagster's settings. Baton copies them into each home, where an edited copy is left alone.
telemetry:
  enabled: false

# What a step prints can name a source file, and a withdrawal could not erase it from Dagster's storage.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

# Every event is in the UI. On the terminal they would bury the receipts of withdrawals.
python_logs:
  python_log_level: WARNING

# One run already uses every core, so a backfill gains nothing from more. A withdrawal never waits behind one.
concurrency:
  runs:
    tag_concurrency_limits:
      - key: dagster/backfill
        limit: 2

# No newsletter dialog over the first page.
nux:
  enabled: false
