"""What a researcher needs: the schema, the loader, the baselines and the metrics."""
