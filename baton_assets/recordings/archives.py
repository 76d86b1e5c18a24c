"""Zip and tar archives, read in place. No member is ever written out under its own name."""

import bz2
import io
import os
import re
import struct
import tarfile
import tempfile
import threading
import zipfile
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, BinaryIO, cast

from baton_assets.recordings import limits
from baton_assets.recordings.compression import DAMAGE, fill, unpacked
from baton_assets.recordings.source import RecordingError, SourceFile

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
    return _listing(path, _identity(path))


def open_member(path: str, name: str) -> BinaryIO:
    identity = _identity(path)
    with _ONE_AT_A_TIME:
        member = _listing(path, identity).members.get(name)
        if member is None:
            raise FileNotFoundError(name)
        if member.offset is None:
            return _zip_member(path, _zip(path, identity), name)
        return io.BufferedReader(_Slice(_plain_tar(path, identity), member.offset, member.size))


def bytes_to_read(file: SourceFile) -> int:
    """A member of a compressed tar can be reached only by unpacking the whole archive."""
    path = Path(file.path)
    is_packed = file.member is not None and path.suffix.lower() not in (".zip", ".tar") and path.exists()
    return path.stat().st_size if is_packed else file.size


def _zip_member(path: str, archive: zipfile.ZipFile, name: str) -> BinaryIO:
    """zipfile unpacks at once all that it has read of bzip2 or LZMA, and a few kilobytes can hold gigabytes.

    So such a member is unpacked a little at a time, into a nameless file and no further than its stated size.
    """
    info, opened = archive.getinfo(name), cast(BinaryIO, archive.open(name))
    if info.compress_type not in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
        return opened
    with ExitStack() as on_failure, opened, Path(path).open("rb") as file:
        plain = on_failure.enter_context(tempfile.TemporaryFile())
        if info.compress_type == zipfile.ZIP_BZIP2:
            # The member's data follows its local header, which ends in the lengths of two fields that come between.
            between = sum(struct.unpack("<HH", os.pread(file.fileno(), 4, info.header_offset + 26)))
            stream: Any = bz2.open(_Slice(file, info.header_offset + 30 + between, info.compress_size))  # noqa: SIM115
        else:
            stream = opened  # A small read of LZMA unpacks to some tens of megabytes at most.
        while block := stream.read(4096):
            if plain.tell() + len(block) > info.file_size:
                raise zipfile.BadZipFile("it unpacks to more than its stated size")
            plain.write(block)
        plain.seek(0)
        on_failure.pop_all()
    return plain


def _identity(path: str) -> tuple[int, ...]:
    """Keys the caches: they outlive neither a change of the archive nor a fork, which would share file positions."""
    status = Path(path).stat()
    return status.st_size, status.st_mtime_ns, status.st_ino, os.getpid()


@lru_cache(maxsize=4096)  # The inbox is listed every minute, and listing a compressed tar unpacks it.
def _listing(path: str, identity: tuple[int, ...]) -> Listing:
    members: dict[str, Member] = {}
    budget = _Budget(path, identity[0])
    try:
        with Path(path).open("rb") as file:
            if file.read(4) in (b"PK\3\4", b"PK\5\6", b"PK\7\10", b"PK00"):
                for info in _zip(path, identity).infolist():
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


class _TarStream:
    """What tarfile reads a listing through. It would read an extended header whole, whatever size that claims."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream, self.seek, self.tell = stream, stream.seek, stream.tell
        self.header_bytes = 0
        """Read since the last member."""
        self.last_read = b""

    def read(self, size: int) -> bytes:
        self.header_bytes += size
        if size < 0 or self.header_bytes > limits.MIB:
            raise OSError("an extended header is over 1 MiB")
        self.last_read = self.stream.read(size)
        return self.last_read


def _list_tar(file: BinaryIO, members: dict[str, Member], budget: _Budget) -> None:
    stream = _TarStream(unpacked(file))
    with tarfile.open(fileobj=cast(BinaryIO, stream), mode="r:") as tar:
        for info in tar:
            stream.header_bytes = 0
            budget.admit(info.name, info.size)
            if info.isreg() and not info.issparse():
                stream.seek(info.offset_data + max(info.size - 1, 0))
                if info.size and not stream.read(1):
                    raise EOFError(f"it ends within {info.name[:200]!r}")
                members[info.name] = Member(info.size, info.offset_data)
            elif info.islnk() and info.linkname in members:
                members[info.name] = members[info.linkname]
        # tarfile takes a header that it can't read for the archive's end, which truly is a block of zeros.
        if stream.last_read != bytes(tarfile.BLOCKSIZE):
            raise OSError("a member's header is missing or can't be read")
        if sparse := next((info.name for info in tar if info.issparse()), None):
            raise OSError(f"{sparse[:200]!r} is stored as a sparse file, which is not read; pack it without --sparse")


@lru_cache(maxsize=2)
def _zip(path: str, identity: tuple[int, ...]) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


@lru_cache(maxsize=2)
def _plain_tar(path: str, identity: tuple[int, ...]) -> IO[bytes]:
    """The tar, unpacked once into a nameless file: seeking in a packed one would start over for every member."""
    file = Path(path).open("rb")  # noqa: SIM115
    stream = unpacked(file)
    if stream is file:
        return file
    left = max((member.offset or 0) + member.size for member in _listing(path, identity).members.values())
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
