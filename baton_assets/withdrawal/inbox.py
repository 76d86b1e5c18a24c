"""Erasing withdrawn routes from the inbox, and nothing of anyone else's."""

import os
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from baton_assets.corpus.arrivals import recognise
from baton_assets.home.contributors import all_devices, device_id
from baton_assets.home.folder import Home
from baton_assets.home.withdrawals import any_barred
from baton_assets.recordings.archives import SUFFIX
from baton_assets.recordings.discovery import find
from baton_assets.recordings.source import Source, SourceFile
from baton_assets.withdrawal.archives import erase_members, members_of


def holds(home: Home, file: str) -> bool:
    """Whether this is really in the inbox, and not reached through a link that leads out of the home."""
    path = Path(file)
    return home.inbox in path.parents and any(
        map(path.parent.resolve().is_relative_to, (home.path, home.inbox.resolve()))
    )


def device_names(home: Home, devices: Collection[str]) -> list[str]:
    """The real device ids among these owners. A person's name could stand in anyone's file name; such an id can't."""
    return [one.name for one in all_devices(home) if one.device_id in devices and one.kind == "device"]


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
        _erase(home, _TheirFiles(home, [*known, *gone], kept, {*names, *devices}))


def archives_with_unknown_files(
    home: Home, found: Sequence[Source], gone: Sequence[Source], devices: Collection[str]
) -> list[str]:
    """The archives that these routes lie in, and that would be left with files of no route that was `found`."""
    theirs = _TheirFiles(home, gone, [source for source in found if source not in gone], devices)
    return [
        str(archive)
        for archive in sorted(theirs.archives)
        if not theirs.has(archive) and any(theirs.is_unknown(archive, name) for name in members_of(archive))
    ]


class _TheirFiles:
    """Every copy of the `gone` routes' files, and whatever is filed under their names or under these devices.

    An archive counts as a folder. No file of a `kept` route is theirs, nor any folder that holds one.
    """

    def __init__(self, home: Home, gone: Sequence[Source], kept: Sequence[Source], devices: Collection[str]) -> None:
        self.inbox = home.inbox
        places = (_place(file.path, file.member) for source in kept for file in source.copies)
        self.spared = {path for place in places for path in (place, *place.parents)}
        self.patterns = [[_word(name)] for name in devices]
        self.patterns += [[_word(one.device_id), _route(one)] for one in gone if one.device_id and one.route_name]
        self.own: set[Path] = set()
        """The routes' files, and the folders that are theirs as a whole."""
        self.archives: set[Path] = set()
        for source in gone:
            for file in (file for file in source.copies if holds(home, file.path)):
                self.own.update(self._with_neighbours(source, file))
                self.archives.update([Path(file.path)] if file.member else [])
        self.own -= self.spared

    def _with_neighbours(self, source: Source, file: SourceFile) -> list[Path]:
        place, name = _place(file.path, file.member), _route(source)
        # A route that is one file has no folder of its own, whatever the folder is called.
        is_file = any(name.search(Path(one.member or one.path).name) for one in source.files)
        has_folder = source.route_name or (not is_file if file.member else Path(source.path).is_dir())
        if not (has_folder and name.search(str(place.parent.relative_to(self.inbox)))) or place.parent in self.spared:
            return [place]
        if file.member and place.parent == Path(file.path) and not source.route_name:
            # The route lies at the top of an archive, whose folders may be anyone's.
            inside = (_place(file.path, member) for member in members_of(place.parent))
            return [one for one in inside if one.parent == place.parent]
        return [place.parent]

    def has(self, path: Path, member: str | None = None) -> bool:
        place = _place(path, member)
        # An archive with other people's routes in it is not theirs, whatever it is called.
        name = member if member and path in self.spared else str(place.relative_to(self.inbox))
        is_named = any(all(word.search(name) for word in words) for words in self.patterns)
        return place not in self.spared and (is_named or not self.own.isdisjoint((place, *place.parents)))

    def is_unknown(self, archive: Path, member: str) -> bool:
        return not (self.has(archive, member) or _place(archive, member) in self.spared)


def _place(path: str | Path, member: str | None) -> Path:
    return Path(path, *re.split(r"[/\\]", member or ""))


def _erase(home: Home, theirs: _TheirFiles) -> None:
    # A route may have been found through a link, which the walk does not follow.
    for path in dict.fromkeys([*theirs.own, *theirs.archives, *_walk(home.inbox)]):
        if not os.path.lexists(path):
            continue
        is_archive = SUFFIX.search(path.name) and path.is_file()
        if theirs.has(path):
            _remove(home, path)
        elif is_archive and (erased := {name for name in members_of(path) if theirs.has(path, name)}):
            if not path.is_symlink():
                erase_members(path, erased)
            # What a link leads to is never changed, and the link stays only for the other routes there.
            if not path.exists() or (path.is_symlink() and path not in theirs.spared):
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
