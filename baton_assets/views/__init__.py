"""The SQL views over a home."""
