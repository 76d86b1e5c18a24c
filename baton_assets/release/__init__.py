"""What leaves the home: tiers, the datasheet and the report."""
