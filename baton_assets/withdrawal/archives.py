"""Taking one person's files out of an archive that also holds other people's."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import zstandard

from baton_assets.recordings.archives import list_archive, open_member
from baton_assets.recordings.source import RecordingError
from baton_models.support.files import atomic

_OPENERS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys((".gz", ".tgz"), partial(gzip.open, compresslevel=1)),
    **dict.fromkeys((".bz2", ".tbz", ".tbz2"), bz2.open),
    **dict.fromkeys((".xz", ".txz"), partial(lzma.open, preset=0)),
    **dict.fromkeys((".zst", ".tzst"), zstandard.open),
}
_LITTER = re.compile(r"(^|[/\\])(__MACOSX/|\._|\.DS_Store$)")
"""What macOS packs beside files. It repeats their names, and holds nobody's data."""


def members_of(archive: Path) -> list[str]:
    """Its files, but for macOS's litter. An archive that Baton refuses to list has none."""
    with suppress(RecordingError, FileNotFoundError):
        return [name for name in list_archive(str(archive)).members if not _LITTER.search(name)]
    return []


def erase_members(archive: Path, erased: Collection[str]) -> None:
    """Write the archive again without these. If it has no other member, delete it."""
    kept = [name for name in members_of(archive) if name not in erased]
    if not kept:
        archive.unlink()
        return
    is_zip = list_archive(str(archive)).members[kept[0]].offset is None
    with atomic(archive) as scratch:
        (_copy_zip if is_zip else _copy_tar)(archive, set(kept), scratch)


def _copy_zip(archive: Path, kept: set[str], out: Path) -> None:
    """Members are copied as they are packed, so those with a password or an unknown compression are not lost."""
    with zipfile.ZipFile(archive) as old, archive.open("rb") as packed, out.open("wb") as file:
        entries = sorted(old.infolist(), key=lambda entry: entry.header_offset)
        ends = [*(entry.header_offset for entry in entries[1:]), old.start_dir]
        copied = []
        for entry, end in zip(entries, ends, strict=True):
            if entry.filename in kept:
                packed.seek(entry.header_offset)
                entry.header_offset = file.tell()
                while (left := end - packed.tell()) > 0 and (block := packed.read(min(left, 1 << 20))):
                    file.write(block)
                copied.append(entry)
        # On closing, zipfile writes the directory of these entries after them.
        with zipfile.ZipFile(file, "w") as new:
            new.filelist.extend(copied)


def _copy_tar(archive: Path, kept: set[str], out: Path) -> None:
    with _OPENERS.get(archive.suffix.lower(), open)(out, "wb") as file, tarfile.open(None, "w|", file) as new:
        for name, member in list_archive(str(archive)).members.items():
            if name in kept:
                header = tarfile.TarInfo(name)
                header.size = member.size
                with open_member(str(archive), name) as content:
                    new.addfile(header, content)
