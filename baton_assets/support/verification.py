"""Holding a folder against its checksums."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from baton_assets.support.pool import spread
from baton_models.support.checksums import CHECKSUMS, write_checksums
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import sha256

_LINE = re.compile(r"(?P<sum>[0-9a-fA-F]{64}) [ *](?:\./)?(?P<name>.+)")
_HOLDERS_OWN = {"runs", "sample/runs", ".git", ".gitattributes", ".cache"}
"""What training, Git and the Hugging Face client add to a copy."""
_BATCH = 64


@dataclass(frozen=True)
class Verdict:
    files: int
    faults: list[tuple[str, str]]
    """`changed`, `missing` or `extra`, and the file."""


def files_in(folder: Path, passed_over: Collection[str] = _HOLDERS_OWN, within: str = "") -> Iterator[str]:
    """Every entry that is no folder, by its path within. A link to a folder counts as one, and is not followed."""
    for entry in list(os.scandir(folder / within)):
        if (name := within + entry.name) not in passed_over:
            yield from files_in(folder, passed_over, f"{name}/") if entry.is_dir(follow_symlinks=False) else [name]


def seal(folder: Path) -> None:
    """Write the checksums of everything in the folder."""
    names = [name for name in files_in(folder) if name != CHECKSUMS]
    write_checksums(folder, each_file(lambda name: sha256(folder / name), names))


def each_file(work: Callable[[str], str | None], names: Sequence[str]) -> dict[str, str]:
    """What the work gives for each name, unless that is None. Most files are too small to be worth a job each."""

    def do(batch: Sequence[str]) -> dict[str, str]:
        return {name: result for name in batch if (result := work(name))}

    # Striding gives each batch its share of the large files.
    jobs = max(len(names) // _BATCH, min(len(names), _BATCH))
    batches = [names[first::jobs] for first in range(jobs)]
    return {name: result for done in spread(do, batches, "checksums", on="here") for name, result in done.items()}


def checksum(file: Path) -> str | None:
    """None for what is no plain file."""
    return sha256(file) if file.is_file() else None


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
    listed = sorted(present & recorded.keys())
    found = each_file(lambda name: checksum(folder / name), listed)
    faults = [("changed", name) for name in listed if found.get(name) != recorded[name]]
    faults += [("missing", name) for name in sorted(recorded.keys() - present)]
    faults += [("extra", name) for name in sorted(present - recorded.keys() - {CHECKSUMS})]
    return Verdict(len(recorded), faults)


def _read(file: Path) -> dict[str, str]:
    recorded = {}
    for number, line in enumerate(file.read_text("utf-8-sig", "replace").splitlines(), 1):
        if match := _LINE.fullmatch(line):
            recorded[match["name"]] = match["sum"].lower()
        elif line.strip():
            raise BatonError(f"{file} is damaged: line {number} is not a SHA-256 and a file's name")
    return recorded
