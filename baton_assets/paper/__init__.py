"""The tables and figures of the BATON paper, computed on a version and set beside the published ones."""
