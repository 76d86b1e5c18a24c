"""Each feature through the command line, Dagster and Python, on a small and a large input."""
