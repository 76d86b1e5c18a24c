"""What stored runs and files of predictions show: which is better, and where a model fails."""
