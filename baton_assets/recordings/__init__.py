"""Find and decode drives."""
