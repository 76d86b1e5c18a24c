"""Training and scoring on a home's version."""
