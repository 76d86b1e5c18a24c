"""A folder's CHECKSUMS.sha256, in the format of `sha256sum`."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from baton_models.support.errors import BatonError
from baton_models.support.files import sha256, write_text

CHECKSUMS = "CHECKSUMS.sha256"


def read_checksums(folder: Path) -> dict[str, str]:
    """Each file's path within the folder, and its SHA-256."""
    return {line[66:]: line[:64] for line in (folder / CHECKSUMS).read_text(encoding="utf-8").splitlines() if line}


def write_checksums(folder: Path, checksums: Mapping[str, str]) -> None:
    write_text(folder / CHECKSUMS, "".join(f"{checksums[name]}  {name}\n" for name in sorted(checksums)))


def changed_files(folder: Path, names: Iterable[str] | None = None) -> list[str]:
    """Those of the listed files, or of `names` among them, that are missing or differ from their checksum."""
    recorded = read_checksums(folder) if (folder / CHECKSUMS).is_file() else {}
    wanted = sorted(recorded if names is None else recorded.keys() & names)
    with ThreadPoolExecutor() as threads:
        found = threads.map(_present_checksum, (folder / name for name in wanted))
        return [name for name, checksum in zip(wanted, found, strict=True) if checksum != recorded[name]]


def require_intact(folder: Path, names: Iterable[str] | None = None) -> None:
    """Call it before computing anything from a frozen folder. A process reads each unchanged file only once."""
    if changed := changed_files(folder, names):
        raise BatonError(
            f"{folder / changed[0]} is missing or has changed since it was frozen. `baton verify` lists all such "
            "files. Restore them from a backup; in a home, `baton freeze` on the same version puts its tables back"
        )


def _present_checksum(file: Path) -> str | None:
    try:
        status = file.stat()
        return _remembered_checksum(file, status.st_ino, status.st_size, status.st_mtime_ns)
    except FileNotFoundError:
        return None


@cache
def _remembered_checksum(file: Path, *_state: int) -> str:
    return sha256(file)
