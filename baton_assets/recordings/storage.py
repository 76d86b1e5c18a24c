"""Opening a route's files, whether they lie in a folder or in an archive."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from baton_assets.recordings import archives, limits
from baton_assets.recordings.compression import DAMAGE
from baton_assets.recordings.source import RecordingError, SourceFile


@contextmanager
def open_file(file: SourceFile) -> Iterator[BinaryIO]:
    """The file's own bytes, seekable. Whatever stops the reading becomes a RecordingError that names it."""
    try:
        opened = Path(file.path).open("rb") if file.member is None else archives.open_member(file.path, file.member)  # noqa: SIM115
    except FileNotFoundError as error:
        raise vanished(file) from error
    except archives.FAULTS as error:
        raise _unreadable(file, error) from error
    try:
        with opened:
            yield opened
    except DAMAGE as error:
        raise _unreadable(file, error) from error


def as_it_is_now(file: SourceFile) -> SourceFile | None:
    """The listed file with its present size and time, or None if it is gone."""
    try:
        status = Path(file.path).stat()
        size = status.st_size if file.member is None else archives.list_archive(file.path).members[file.member].size
    except (OSError, KeyError, RecordingError):
        return None
    return file.model_copy(update={"size": size, "mtime_ns": status.st_mtime_ns})


def vanished(file: SourceFile) -> RecordingError:
    return RecordingError(f"{file.label}: the file has vanished; put it back, or ingest a copy of it")


def refuse_over(file: SourceFile, size: int, limit: int) -> None:
    if size > limit:
        raise RecordingError(f"{file.label}: refused: its content is over the limit of {limits.size_text(limit)}")


def _unreadable(file: SourceFile, error: Exception) -> RecordingError:
    return RecordingError(f"{file.label}: can't be read ({getattr(error, 'strerror', None) or error})")
