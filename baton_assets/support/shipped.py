"""The files that come with Baton and are no code."""

from pathlib import Path


def shipped(name: str) -> Path:
    """A top-level file or folder of the project: beside the package in a checkout, inside it in a wheel."""
    package = Path(__file__).parents[1]
    return package / "data" / name if (package / "data").is_dir() else package.parent / name
