"""Taking one person's files out of an archive that also holds other people's."""

import bz2
import gzip
import lzma
import shutil
import tarfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import zstandard

from baton_assets.recordings.archives import FAULTS, list_archive, open_member
from baton_models.support.files import atomic

_OPENERS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys((".gz", ".tgz"), partial(gzip.open, compresslevel=1)),
    **dict.fromkeys((".bz2", ".tbz", ".tbz2"), bz2.open),
    **dict.fromkeys((".xz", ".txz"), partial(lzma.open, preset=0)),
    **dict.fromkeys((".zst", ".tzst"), zstandard.open),
    ".tar": open,
}


def erase_members(archive: Path, erased: Callable[[str], bool]) -> None:
    """Write it again without those, if it has any, in the format that its name gives."""
    members = list_archive(str(archive)).members
    if not any(map(erased, members)):
        return
    kept = [name for name in members if not erased(name) and _is_readable(archive, name)]
    with atomic(archive) as scratch:
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(scratch, "w") as new_zip:
                for name in kept:
                    with open_member(str(archive), name) as content, new_zip.open(name, "w", force_zip64=True) as copy:
                        shutil.copyfileobj(content, copy)
        else:
            with _OPENERS[archive.suffix.lower()](scratch, "wb") as file, tarfile.open(None, "w|", file) as new_tar:
                for name in kept:
                    header = tarfile.TarInfo(name)
                    header.size = members[name].size
                    with open_member(str(archive), name) as content:
                        new_tar.addfile(header, content)


def _is_readable(archive: Path, name: str) -> bool:
    """A damaged member is of no use to anyone, and must not hold up a withdrawal."""
    try:
        with open_member(str(archive), name) as content:
            while content.read(1 << 20):
                pass
    except FAULTS:
        return False
    return True
