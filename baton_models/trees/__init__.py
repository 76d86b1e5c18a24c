"""Gradient-boosted trees, and the features that they read."""
