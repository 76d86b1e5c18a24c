"""Zip and tar archives, read in place. No member is ever written out under its own name."""

import io
import os
import re
import tarfile
import tempfile
import threading
import zipfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, BinaryIO

from baton_assets.recordings import limits
from baton_assets.recordings.compression import DAMAGE, fill, unpacked
from baton_assets.recordings.source import RecordingError

SUFFIX = re.compile(r"\.(zip|tgz|tbz2?|tzst|txz|tar(\.(gz|bz2|zst|xz))?)$", re.IGNORECASE)
# zipfile raises RuntimeError for a password, NotImplementedError for an unknown method, ValueError for a bad name.
FAULTS = (*DAMAGE, tarfile.TarError, RuntimeError, ValueError, OverflowError)

_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Member:
    size: int
    offset: int | None = None
    """Where it starts in an unpacked tar."""


@dataclass(frozen=True)
class Listing:
    members: dict[str, Member]
    damage: str | None = None
    """Why the listing ends early. The members before that are whole."""


def list_archive(path: str) -> Listing:
    return _listing(path, _stamp(path))


def open_member(path: str, name: str) -> BinaryIO:
    stamp = _stamp(path)
    with _ONE_AT_A_TIME:
        member = _listing(path, stamp).members.get(name)
        if member is None:
            raise FileNotFoundError(name)
        if member.offset is None:
            return _zip_member(_zip(path, stamp), name)
        return io.BufferedReader(_Slice(_plain_tar(path, stamp), member.offset, member.size))


def _zip_member(archive: zipfile.ZipFile, name: str) -> BinaryIO:
    opened: Any = archive.open(name)
    if archive.getinfo(name).compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
        # zipfile unpacks all that it has read of these at once, and a few kilobytes can hold gigabytes.
        opened.MIN_READ_SIZE, read = 64, opened._read2
        opened._read2 = lambda _: read(0)
    return opened


def _stamp(path: str) -> tuple[int, ...]:
    """Keys the caches: they outlive neither a change of the archive nor a fork, which would share file positions."""
    status = Path(path).stat()
    return status.st_size, status.st_mtime_ns, status.st_ino, os.getpid()


@lru_cache(maxsize=4096)  # The inbox is listed every minute, and listing a compressed tar unpacks it.
def _listing(path: str, stamp: tuple[int, ...]) -> Listing:
    members: dict[str, Member] = {}
    budget = _Budget(path, stamp[0])
    try:
        with Path(path).open("rb") as file:
            if file.read(4) in (b"PK\3\4", b"PK\5\6", b"PK\7\10", b"PK00"):
                for info in _zip(path, stamp).infolist():
                    budget.admit(info.filename, info.file_size)
                    if not info.filename.endswith("/"):
                        members[info.filename] = Member(info.file_size)
            else:
                file.seek(0)
                _list_tar(file, members, budget)
    except FAULTS as error:
        return Listing(members, f"{path}: the archive is damaged or cut off ({error})")
    return Listing(members)


class _Budget:
    """Refuses an archive as soon as a member's header shows it to be hostile or too large."""

    def __init__(self, path: str, size: int) -> None:
        self.path, self.bytes_left, self.members_left = path, limits.unpacked_limit(size), limits.ARCHIVE_MEMBERS

    def admit(self, name: str, size: int) -> None:
        self.bytes_left -= size
        self.members_left -= 1
        parts = re.split(r"[/\\]", name)
        if ".." in parts or re.match(r"[/\\]|[A-Za-z]:[/\\]", name):
            cause = f"the path of its member {name[:200]!r} leads out of it"
        elif len(parts) > limits.FOLDER_DEPTH:
            cause = f"its folders nest deeper than the limit of {limits.FOLDER_DEPTH}"
        elif self.bytes_left < 0 or size < 0:
            cause = f"it unpacks to more than the limit of {limits.ARCHIVE_RATIO} times its size"
        elif self.members_left < 0:
            cause = f"it has more than the limit of {limits.ARCHIVE_MEMBERS:,} members"
        else:
            return
        raise RecordingError(f"{self.path}: the archive is refused: {cause}")


class _TarHeader(tarfile.TarInfo):
    """tarfile reads an extended header whole, whatever size it claims, and takes a bad header for the end."""

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(tar)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            raise
        except tarfile.HeaderError as error:
            raise OSError(error) from error

    def _proc_member(self, tar: tarfile.TarFile) -> Any:
        """tarfile's hook for subclasses. Its later releases no longer call `frombuf`."""
        if self.type in b"LKxgX" and self.size > limits.MIB:
            raise OSError("an extended header is over 1 MiB")
        return super()._proc_member(tar)  # type: ignore[misc]


def _list_tar(file: BinaryIO, members: dict[str, Member], budget: _Budget) -> None:
    stream = unpacked(file)
    with tarfile.open(fileobj=stream, mode="r:", tarinfo=_TarHeader) as tar:
        for info in tar:
            budget.admit(info.name, info.size)
            if info.isreg() and not info.issparse():
                stream.seek(info.offset_data + max(info.size - 1, 0))
                if info.size and not stream.read(1):
                    raise EOFError(f"it ends within {info.name[:200]!r}")
                members[info.name] = Member(info.size, info.offset_data)
            elif info.islnk() and info.linkname in members:
                members[info.name] = members[info.linkname]
        if sparse := next((info.name for info in tar if info.issparse()), None):
            raise OSError(f"{sparse[:200]!r} is stored as a sparse file, which is not read; pack it without --sparse")


@lru_cache(maxsize=2)
def _zip(path: str, stamp: tuple[int, ...]) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


@lru_cache(maxsize=2)
def _plain_tar(path: str, stamp: tuple[int, ...]) -> IO[bytes]:
    """The tar, unpacked once into a nameless file: seeking in a packed one would start over for every member."""
    file = Path(path).open("rb")  # noqa: SIM115
    stream = unpacked(file)
    if stream is file:
        return file
    left = max((member.offset or 0) + member.size for member in _listing(path, stamp).members.values())
    plain, buffer = tempfile.TemporaryFile(), memoryview(bytearray(limits.MIB))  # noqa: SIM115
    with file:
        while left > 0 and (size := fill(stream, buffer)[0]):
            left -= plain.write(buffer[:size])
    plain.flush()
    return plain


class _Slice(io.RawIOBase):
    """A span of a file, with a position of its own, so that threads can share the file."""

    def __init__(self, file: IO[bytes], start: int, size: int) -> None:
        self.file, self.start, self.size, self.position = file, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = max(0, offset + (0, self.position, self.size)[whence])
        return self.position

    def readinto(self, buffer: Any) -> int:
        wanted = max(0, min(len(buffer), self.size - self.position))
        data = os.pread(self.file.fileno(), wanted, self.start + self.position)
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)
