"""Knowing that a route's stored files are still the ones that Baton wrote.

They are read-only, but a version shares them by hard links, and their owner can still save over one. So each is
checked before it is used again. A file whose size and time are as recorded is not read for that.
"""

import os
from contextlib import suppress
from pathlib import Path

import polars as pl
import xxhash

from baton_assets.support.digests import digest
from baton_models.support.files import make_read_only, sha256, write_table, write_text


def store_table(file: Path, table: pl.DataFrame) -> None:
    write_table(file, table)
    record_table(file, sha256(file))


def record_table(file: Path, checksum: str) -> None:
    """Make the file read-only, and note its checksum beside it."""
    make_read_only(file)
    write_text(_record(file), f"{checksum} {_size_and_time(file)}")


def intact_checksum(file: Path) -> str | None:
    """The SHA-256 of a stored table. None if it is missing, has changed, or has no record to hold it against."""
    with suppress(FileNotFoundError):
        checksum, _, recorded = _record(file).read_text().partition(" ")
        if recorded == _size_and_time(file):
            return checksum
        if checksum == sha256(file):
            record_table(file, checksum)
            return checksum
    return None


def decoding_digest(folder: Path) -> str:
    """The digest of what a reader wrote, which becomes the name of its folder."""
    content = xxhash.xxh3_64()
    for path in _decoded_files(folder):
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                content.update(block)
    return content.hexdigest()


def record_decoding(folder: Path) -> None:
    """Make the decoded files read-only, and note that they are what the folder's name says."""
    for file in _decoded_files(folder):
        make_read_only(file)
    write_text(folder / "derived" / "intact", _decoding_state(folder))


def is_intact_decoding(folder: Path) -> bool:
    with suppress(FileNotFoundError):
        if (folder / "derived" / "intact").read_text() == _decoding_state(folder):
            return True
    if folder.is_dir() and decoding_digest(folder) == folder.name:
        record_decoding(folder)
        return True
    return False


def _decoded_files(folder: Path) -> list[Path]:
    """Not source.json, which says where the recordings lie, and changes when they move."""
    names = (entry.name for entry in os.scandir(folder) if entry.is_file() and entry.name != "source.json")
    return [folder / name for name in sorted(names) if not name.startswith(".")]


def _decoding_state(folder: Path) -> str:
    return digest([(file.name, _size_and_time(file)) for file in _decoded_files(folder)])


def _record(file: Path) -> Path:
    return file.with_suffix(".sha256")


def _size_and_time(file: Path) -> str:
    status = file.stat()
    return f"{status.st_size} {status.st_mtime_ns}"
