"""Erasing withdrawn routes from the inbox, and nothing of anyone else's."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from baton_assets.corpus.arrivals import recognise
from baton_assets.home.contributors import device_id
from baton_assets.home.folder import Home
from baton_assets.home.withdrawals import any_barred
from baton_assets.recordings.discovery import find
from baton_assets.recordings.source import Source
from baton_assets.withdrawal.archives import erase_members


def holds(home: Home, file: str) -> bool:
    """Whether this is really in the inbox, and not reached through a link that leads out of the home."""
    path = Path(file)
    return home.inbox in path.parents and any(
        map(path.parent.resolve().is_relative_to, (home.path, home.inbox.resolve()))
    )


def erase_barred(home: Home, known: Collection[Source] = (), devices: Collection[str] = ()) -> None:
    """Erase whatever the ledger bars, taken in or not. `known` and `devices` are being withdrawn now."""
    with home.lock("inbox"):
        arrivals = recognise(home, find(home.inbox)) if home.inbox.is_dir() else []
        gone, kept = ([new.source for new in arrivals if new.withdrawn is side] for side in (True, False))
        names = {one.device_id for one in gone if one.device_id and any_barred(home, [device_id(home, one.device_id)])}
        for source in (new.source for new in arrivals if new.source.leftovers):
            has_left = source.left_by and any_barred(home, [source.left_by])
            theirs = source.model_copy(update={"files": source.leftovers, "spares": (), "device_id": None})
            (gone if has_left else kept).append(theirs)
        _erase(home, [*known, *gone], kept, {*names, *devices})


def _erase(home: Home, gone: Sequence[Source], kept: Sequence[Source], devices: Collection[str]) -> None:
    """Delete every copy of these routes' files, with whatever is filed under their names or under these devices."""
    needed: dict[Path, set[str | None]] = defaultdict(set)
    for file in (file for source in kept for file in source.copies):
        needed[Path(file.path)].add(file.member)
    spared = {path for file in needed for path in (file, *file.parents)}
    patterns = [[_word(name)] for name in devices] + [
        [_word(one.device_id), _route(one)] for one in gone if one.device_id and one.route_name
    ]

    def theirs(name: str) -> bool:
        return any(all(word.search(name) for word in words) for words in patterns)

    erased: dict[Path, set[str | None]] = defaultdict(set)
    for source in gone:
        for file in (file for file in source.copies if holds(home, file.path)):
            path = Path(file.path)
            if path in spared:
                erased[path].add(file.member)
                continue
            # A route that is one file has no folder of its own, whatever the folder is called.
            has_folder = source.route_name or Path(source.path).is_dir()
            own_folder = has_folder and _route(source).search(str(path.parent.relative_to(home.inbox)))
            _remove(home, path.parent if own_folder and path.parent not in spared else path)
    for path, members in needed.items():
        if any(members | erased[path]) and holds(home, str(path)) and not path.is_symlink():
            erase_members(path, lambda name: name not in members and (name in erased[path] or theirs(name)))  # noqa: B023
    for path in list(_walk(home.inbox)):
        if path not in spared and theirs(str(path.relative_to(home.inbox))):
            _remove(home, path)


def _route(source: Source) -> re.Pattern[str]:
    """Its name as a folder has it: without its bundle, and without the hash of a name that was made up."""
    return _word(re.split("[/~]", source.name)[0])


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
