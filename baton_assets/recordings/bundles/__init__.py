"""The authors' CSV bundles."""
