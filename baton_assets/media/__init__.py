"""Video, pose, road context and blurring."""
