"""The protocol's channels and thresholds."""
