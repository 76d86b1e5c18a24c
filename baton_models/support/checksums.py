"""A folder's CHECKSUMS.sha256, in the format of `sha256sum`."""

from collections.abc import Mapping
from pathlib import Path

from baton_models.support.files import write_text

CHECKSUMS = "CHECKSUMS.sha256"


def read_checksums(folder: Path) -> dict[str, str]:
    """Each file's path within the folder, and its SHA-256."""
    return {line[66:]: line[:64] for line in (folder / CHECKSUMS).read_text(encoding="utf-8").splitlines() if line}


def write_checksums(folder: Path, checksums: Mapping[str, str]) -> None:
    write_text(folder / CHECKSUMS, "".join(f"{checksums[name]}  {name}\n" for name in sorted(checksums)))
