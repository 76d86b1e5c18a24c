"""Writing files and folders so that a reader sees the whole of one or none of it."""

import glob
import hashlib
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import polars as pl

PARTIAL = ".partial"
Guard = Callable[[], AbstractContextManager[object]]
"""Results are written inside `guard()`. A home gives one that refuses once a withdrawal has come between."""
_WRITABLE = 0o222


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch file beside `path`, which becomes `path` if the block ends well.

    It may replace a read-only file, and is then read-only too.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = _scratch_name(path)
    try:
        yield scratch
        with suppress(FileNotFoundError):
            if not path.stat().st_mode & _WRITABLE:
                make_read_only(scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder beside `path`, which becomes `path` if the block ends well.

    It first deletes what a killed writer of `path` left, so hold a lock. Without one, use `scratch_folder`.
    """
    for leftover in path.parent.glob(f".{glob.escape(path.name[:100])}.{'?' * 8}{PARTIAL}"):
        shutil.rmtree(leftover, ignore_errors=True)
    with scratch_folder(path) as scratch:
        yield scratch
        scratch.rename(path)


@contextmanager
def scratch_folder(beside: Path) -> Iterator[Path]:
    """Yield an empty folder of your own. It is deleted afterwards, unless you have renamed it."""
    scratch = _scratch_name(beside)
    scratch.mkdir(parents=True)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _scratch_name(path: Path) -> Path:
    return path.with_name(f".{path.name[:100]}.{uuid.uuid4().hex[:8]}{PARTIAL}")


def make_read_only(file: Path) -> None:
    if (mode := file.stat().st_mode) & _WRITABLE:
        file.chmod(mode & ~_WRITABLE)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def read_table(path: Path, columns: list[str] | None = None) -> pl.DataFrame:
    return pl.read_parquet(path, columns=columns, glob=False, hive_partitioning=False)


def write_table(path: Path, frame: pl.DataFrame) -> None:
    # One chunk, so that the bytes don't depend on how many threads built the frame.
    with atomic(path) as scratch:
        frame.rechunk().write_parquet(scratch, compression="lz4", statistics=False)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def link(source: Path, target: Path) -> None:
    """Share a file that never changes, read-only, and at no cost in space where the file system has hard links."""
    make_read_only(source)
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copy2(source, target)
