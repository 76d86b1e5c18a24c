"""The baselines. Each module here is one model, named after its file, and defines `MODEL`."""
