"""Video, pose and road features. Extracting them needs the `media` extra."""
