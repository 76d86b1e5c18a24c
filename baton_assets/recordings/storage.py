"""Opening a route's files, whether they lie in a folder or in an archive."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, BinaryIO

from baton_assets.recordings import archives, limits
from baton_assets.recordings.compression import DAMAGE, fill, unpacked
from baton_assets.recordings.source import RecordingError, SourceFile


class CutOff(Exception):
    """Raised after the last whole part of a file that is cut off or damaged."""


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


def unpacked_blocks(file: SourceFile, limit: int, block_bytes: int = limits.MIB) -> Iterator[bytes]:
    """The file's content, unpacked if it is compressed. It is refused once it passes `limit` or an archive's ratio."""
    limit = min(limit, limits.unpacked_limit(file.size))
    refuse_over(file, file.size, limit)
    buffer, size, total, is_damaged = memoryview(bytearray(block_bytes)), block_bytes, 0, False
    with open_file(file) as opened:
        stream = unpacked(opened)
        while size == block_bytes and not is_damaged:
            size, is_damaged = fill(stream, buffer)
            total += size
            refuse_over(file, total, limit)
            yield bytes(buffer[:size])
    if is_damaged:
        raise CutOff


def unpack_into(copy: IO[bytes], file: SourceFile, limit: int) -> bool:
    """Write the file's content to `copy`, and rewind that. Gives whether all of it could be read."""
    try:
        copy.writelines(unpacked_blocks(file, limit))
    except CutOff:
        return False
    finally:
        copy.seek(0)
    return True


def as_it_is_now(file: SourceFile) -> SourceFile | None:
    """The listed file with its present size and time, or None if it is gone."""
    try:
        status = Path(file.path).stat()
        size = status.st_size if file.member is None else archives.list_archive(file.path).members[file.member].size
    except (OSError, KeyError, RecordingError):
        return None
    if (size, status.st_mtime_ns) == (file.size, file.mtime_ns):
        return file
    return file.model_copy(update={"size": size, "mtime_ns": status.st_mtime_ns})


def vanished(file: SourceFile) -> RecordingError:
    return RecordingError(f"{file.label}: the file has vanished; put it back, or ingest a copy of it")


def refuse_over(file: SourceFile, size: int, limit: int) -> None:
    if size > limit:
        raise RecordingError(f"{file.label}: refused: its content is over the limit of {limits.size_text(limit)}")


def _unreadable(file: SourceFile, error: Exception) -> RecordingError:
    return RecordingError(f"{file.label}: can't be read ({getattr(error, 'strerror', None) or error})")
