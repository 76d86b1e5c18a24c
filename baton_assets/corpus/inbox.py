"""The inbox: recordings dropped there are taken in on a schedule, and erased when their contributor withdraws."""

import os
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from baton_assets.corpus.archives import drop_members
from baton_assets.corpus.intake import Arrival, arrival, register
from baton_assets.home import Home
from baton_assets.recordings.discovery import find
from baton_assets.recordings.source import Source

DEVICE_ID = re.compile("[0-9a-f]{16}")
QUIET_S = 30
"""A route is still arriving until none of its files has changed for this long."""


def arrivals(home: Home, car: str | None = None, contributor: str | None = None) -> list[Arrival]:
    """A recording that names no device belongs to the folder of the inbox that it lies in."""
    return [arrival(source, _top_folder(home, source), contributor) for source in find(home.inbox, car)]


def _top_folder(home: Home, source: Source) -> Path:
    path = Path(source.files[0].path if source.files else source.path)
    return home.inbox / path.relative_to(home.inbox).parts[0] if home.inbox in path.parents else path.parent


def take_in(home: Home) -> None:
    """Register the routes that have arrived whole, and erase those that were withdrawn before."""
    now, found = time.time_ns(), arrivals(home)
    # A file dated in the future comes from a wrong clock, not from a copy under way.
    quiet = [new for new in found if all(abs(now - file.mtime_ns) > QUIET_S * 1e9 for file in new.source.files)]
    # The home's own kind goes first and apart, so that a drive of the other kind is refused alone.
    for simulated in (home.simulated, not home.simulated):
        erase_barred(home, register(home, [new for new in quiet if new.source.simulated == simulated]).barred)


def erase_barred(home: Home, barred: Sequence[Source]) -> None:
    if gone := [source for source in barred if any(holds(home, file.path) for file in source.files)]:
        names = {(source.device, source.name) for source in gone}
        with home.lock("inbox"):
            erase(home, gone, [source for source in find(home.inbox) if (source.device, source.name) not in names], ())


def holds(home: Home, path: str | Path) -> bool:
    """Whether this is really in the inbox, and not reached through a link that leads out of the home."""
    return (Path(path).parent.resolve() / Path(path).name).is_relative_to(home.path) and home.inbox in Path(
        path
    ).parents


def erase(home: Home, gone: Sequence[Source], kept: Sequence[Source], names: Collection[str]) -> None:
    """Delete these routes' files from the inbox, with whatever is filed under their names or under `names`."""
    spared = {path for source in kept for file in source.files for path in (Path(file.path), *Path(file.path).parents)}
    patterns = [[_word(name)] for name in names] + [
        [_word(source.device), _word(source.name.partition("/")[0])] for source in gone if source.device
    ]

    def theirs(name: str) -> bool:
        return any(all(word.search(name) for word in words) for words in patterns)

    members: dict[Path, set[str]] = defaultdict(set)
    for source in gone:
        for file in (file for file in source.files if holds(home, file.path)):
            path = Path(file.path)
            if file.member and path in spared:
                members[path].add(file.member)
                continue
            own_folder = _word(source.name.partition("/")[0]).search(str(path.parent.relative_to(home.inbox)))
            _remove(home, path.parent if own_folder and path.parent not in spared else path)
    for archive, dropped in members.items():
        others = {file.member for source in kept for file in source.files if file.path == str(archive)}
        drop_members(archive, lambda name: name in dropped or (name not in others and theirs(name)))  # noqa: B023
    for path in list(_walk(home.inbox)):
        if path not in spared and theirs(str(path.relative_to(home.inbox))):
            _remove(home, path)


def _word(name: str) -> re.Pattern[str]:
    """The name as a whole, so that driver_1 is not found in driver_10."""
    return re.compile(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", re.IGNORECASE)


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        yield from (Path(parent, name) for name in (*folders, *files))


def _remove(home: Home, path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
    for folder in path.parents:
        if folder == home.inbox or folder.is_symlink() or not folder.is_dir() or any(folder.iterdir()):
            break
        folder.rmdir()
