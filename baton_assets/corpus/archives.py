"""Taking one person's files out of an archive that also holds other people's."""

import shutil
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import Path

from baton_models.files import atomic


def drop_members(archive: Path, dropped: Callable[[str], bool]) -> None:
    with atomic(archive) as scratch:
        if zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as old_zip, zipfile.ZipFile(scratch, "w") as new_zip:
                for entry in (entry for entry in old_zip.infolist() if not dropped(entry.filename)):
                    with old_zip.open(entry) as content, new_zip.open(entry, "w", force_zip64=True) as copy:
                        shutil.copyfileobj(content, copy)
        else:
            # Left uncompressed: the readers go by content, and recordings are compressed already.
            with tarfile.open(archive) as old_tar, tarfile.open(scratch, "w") as new_tar:
                for member in (member for member in old_tar if not dropped(member.name)):
                    new_tar.addfile(member, old_tar.extractfile(member) if member.isfile() else None)
