# Dagster's settings. Baton copies them into each home, where an edited copy is left alone.
telemetry:
  enabled: false
