"""Every file under a path, archive members included, before anything is known of what it holds."""

import errno
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from baton_assets.recordings import archives, limits
from baton_assets.recordings.source import RecordingError, SourceFile


@dataclass(frozen=True)
class Entry:
    parts: tuple[str, ...]
    """Its whole path, in which an archive stands as a folder."""
    path: str
    member: str | None
    size: int
    mtime_ns: int

    @classmethod
    def of(cls, path: Path) -> "Entry":
        try:
            status = path.stat()
        except OSError as error:
            raise RecordingError(f"{path}: {error.strerror}") from error
        return cls(path.parts, str(path), None, status.st_size, status.st_mtime_ns)

    @property
    def printable(self) -> "Entry":
        """Itself, unless its name has bytes that aren't UTF-8, which no record can hold."""
        if self.path.isascii() and (self.member or "").isascii():
            return self
        path, member, *parts = (
            text.encode(errors="replace").decode() for text in (self.path, self.member or "", *self.parts)
        )
        return Entry(tuple(parts), path, member or None, self.size, self.mtime_ns)

    def file(self, role: str, segment: int = 0) -> SourceFile:
        return SourceFile(
            path=self.path, member=self.member, role=role, segment=segment, size=self.size, mtime_ns=self.mtime_ns
        )


@dataclass(frozen=True)
class Unlisted:
    """A file, folder or archive that may hold recordings, and can't be read or listed."""

    entry: Entry
    cause: str


def entries(path: Path) -> Iterator[Entry | Unlisted]:
    return _walk(str(path), path.parts, 0, set())


def _walk(path: str, parts: tuple[str, ...], depth: int, seen: set[tuple[int, int]]) -> Iterator[Entry | Unlisted]:
    try:
        status = os.stat(path)  # noqa: PTH116  (pathlib would double the time of listing a corpus)
        names = sorted(os.listdir(path)) if stat.S_ISDIR(status.st_mode) else None  # noqa: PTH208
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):  # Gone, or a link that leads nowhere.
            yield Unlisted(Entry(parts, path, None, 0, 0), f"{path}: can't be listed ({error.strerror})")
        return
    entry = Entry(parts, path, None, status.st_size, status.st_mtime_ns)
    if names is None:
        if stat.S_ISREG(status.st_mode):
            yield from _members(entry) if archives.SUFFIX.search(path) else [entry]
    elif depth > limits.FOLDER_DEPTH:
        yield Unlisted(entry, f"{path}: folders nest deeper than the limit of {limits.FOLDER_DEPTH}")
    elif (status.st_dev, status.st_ino) not in seen:  # A link may lead back to a folder already seen.
        seen.add((status.st_dev, status.st_ino))
        for name in filter(_is_visible, names):
            yield from _walk(f"{path}{os.sep}{name}", (*parts, name), depth + 1, seen)


def _members(archive: Entry) -> Iterator[Entry | Unlisted]:
    try:
        listing = archives.list_archive(archive.path)
    except RecordingError as error:
        yield Unlisted(archive, str(error))
        return
    if listing.damage:
        yield Unlisted(archive, listing.damage)
    for name, member in sorted(listing.members.items()):
        inside = _split(name)
        if not inside or not all(map(_is_visible, inside)):
            continue
        entry = Entry(_member_parts(archive.parts, name), archive.path, name, member.size, archive.mtime_ns)
        if archives.SUFFIX.search(name):
            yield Unlisted(
                entry, f"{entry.printable.file('archive').label}: an archive in an archive is refused; unpack it"
            )
        else:
            yield entry


def parts_of(file: SourceFile) -> tuple[str, ...]:
    """A listed file's `Entry.parts`."""
    parts = Path(file.path).parts
    return parts if file.member is None else _member_parts(parts, file.member)


def _member_parts(archive: tuple[str, ...], member: str) -> tuple[str, ...]:
    """`ROUTE.zip` may hold `0/qlog` or `ROUTE/0/qlog`."""
    stem, inside = archives.SUFFIX.sub("", archive[-1]), _split(member)
    return *archive[:-1], *([] if inside[0] == stem else [stem]), *inside


def _split(member: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", member) if part not in ("", ".")]


def _is_visible(name: str) -> bool:
    """Hidden files are a copy in progress, a trash folder or macOS's `._` twins."""
    return not name.startswith(".") and name != "__MACOSX"
