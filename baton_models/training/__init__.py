"""What a model is, what it is given, and where a run is stored."""
