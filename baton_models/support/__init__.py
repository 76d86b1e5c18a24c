"""Plumbing that knows nothing of drives."""
