"""The assets and their jobs. Each module gives its own as `definitions(home)`."""
