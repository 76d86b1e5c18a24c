"""Video, pose and road features, and blurring. All but `video`, importing and attaching need the `media` extra."""
