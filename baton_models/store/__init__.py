"""A version's files on disk."""
