"""A trained model on recordings that are in no home."""
