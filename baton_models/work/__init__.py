"""Training many runs: what they will cost, and how they are shared out over cores, GPUs and a cluster."""
