"""Holding a folder against its checksums."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from baton_assets.corpus.pool import spread
from baton_models.checksums import CHECKSUMS, write_checksums
from baton_models.errors import BatonError, UsageError
from baton_models.files import sha256

_LINE = re.compile(r"(?P<sum>[0-9a-fA-F]{64}) [ *](?:\./)?(?P<name>.+)")
_HOLDERS_OWN = {"runs", "sample/runs", ".git", ".gitattributes", ".cache"}
"""What training, Git and the Hugging Face client add to a copy."""


@dataclass(frozen=True)
class Verdict:
    files: int
    faults: list[tuple[str, str]]
    """`changed`, `missing` or `extra`, and the file."""


def files_in(folder: Path) -> Iterator[str]:
    """Every entry that is no folder, by its path within. A link to a folder counts as one, and is not followed."""

    def refuse(error: OSError) -> None:
        raise error

    for parent, children, files in os.walk(folder, onerror=refuse):
        place = Path(parent).relative_to(folder)
        children[:] = [name for name in children if (place / name).as_posix() not in _HOLDERS_OWN]
        links = [name for name in children if Path(parent, name).is_symlink()]
        yield from (name for file in (*files, *links) if (name := (place / file).as_posix()) not in _HOLDERS_OWN)


def seal(folder: Path) -> None:
    """Write the checksums of everything in the folder."""
    write_checksums(folder, _sums(folder, [name for name in files_in(folder) if name != CHECKSUMS]))


def recorded_checksums(folder: Path) -> dict[str, str]:
    """With those of a version's features, which are added after it is frozen and have their own."""
    recorded = _read(folder / CHECKSUMS)
    for file in sorted(folder.glob(f"features/*/{CHECKSUMS}")):
        recorded = {f"features/{file.parent.name}/{name}": value for name, value in _read(file).items()} | recorded
    return recorded


def verify(folder: Path) -> Verdict:
    if not (folder / CHECKSUMS).is_file():
        if (folder / "version.json").exists():
            return Verdict(0, [("missing", CHECKSUMS)])
        raise UsageError(f"{folder} is no release, version or export: it has no {CHECKSUMS}")
    recorded, present = recorded_checksums(folder), set(files_in(folder))
    if not (folder / "release.json").exists():
        present -= {file.relative_to(folder).as_posix() for file in folder.glob(f"features/*/{CHECKSUMS}")}
    # Only what the walk found is opened, so a line can't point outside the folder.
    found = _sums(folder, [name for name in present & recorded.keys() if (folder / name).is_file()])
    faults = [("changed", name) for name in sorted(present & recorded.keys()) if found.get(name) != recorded[name]]
    faults += [("missing", name) for name in sorted(recorded.keys() - present)]
    faults += [("extra", name) for name in sorted(present - recorded.keys() - {CHECKSUMS})]
    return Verdict(len(recorded), faults)


def _sums(folder: Path, names: list[str]) -> dict[str, str]:
    return dict(spread(lambda name: (name, sha256(folder / name)), names, "checksums", on="here"))


def _read(file: Path) -> dict[str, str]:
    recorded = {}
    for number, line in enumerate(file.read_text("utf-8-sig", "replace").splitlines(), 1):
        if match := _LINE.fullmatch(line):
            recorded[match["name"]] = match["sum"].lower()
        elif line.strip():
            raise BatonError(f"{file} is damaged: line {number} is not a SHA-256 and a file's name")
    return recorded
