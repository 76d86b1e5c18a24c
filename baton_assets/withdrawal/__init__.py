"""Erasing a person or a route from a home, and from copies of its data."""
