"""Compressed files, told by their first bytes and never by their name."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from typing import Any, BinaryIO

import zstandard

DAMAGE = (OSError, EOFError, zstandard.ZstdError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
"""What reading a cut or corrupt stream raises."""


def _zstd(file: BinaryIO) -> Any:
    return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True, closefd=False)


_READERS: dict[bytes, Callable[[BinaryIO], Any]] = {
    b"\x28\xb5\x2f\xfd": _zstd,
    b"\x50\x2a\x4d\x18": _zstd,  # A skippable frame, with which pzstd starts.
    b"BZh": bz2.open,
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
}


def unpacked(file: BinaryIO) -> Any:
    """A stream of the file's content: the file itself, unless it is compressed."""
    head = file.read(8)
    file.seek(0)
    return next((reader(file) for magic, reader in _READERS.items() if head.startswith(magic)), file)


def fill(stream: Any, buffer: memoryview) -> tuple[int, bool]:
    """Read until `buffer` is full or the stream ends. Gives the bytes read, and whether damage ended it.

    It reads piece by piece, since one large read would lose all that came before the damage.
    """
    size = 0
    try:
        while size < len(buffer) and (piece := stream.readinto1(buffer[size : size + 2**18])):
            size += piece
    except DAMAGE:
        return size, True
    return size, False


def head(file: BinaryIO, size: int) -> bytes:
    """The start of the file's content."""
    buffer = memoryview(bytearray(size))
    return bytes(buffer[: fill(unpacked(file), buffer)[0]])
