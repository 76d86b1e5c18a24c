"""Which route a recording is, and whose, also where its path names neither."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path

from baton_assets.corpus.aliases import has_withdrawn_alias
from baton_assets.corpus.duplicates import name_apart
from baton_assets.home.consent import device_id, is_barred
from baton_assets.home.folder import Home
from baton_assets.recordings.source import Source
from baton_assets.support.digests import digest


@dataclass(frozen=True)
class Arrival:
    source: Source
    folder: Path
    """The folder in which it was looked for."""
    contributor: str | None = None

    def owner(self, home: Home) -> str:
        """Its device or, where it names none, the contributor or the folder that stands in."""
        return self.source.device or self.contributor or folder_name(home, self.folder)


def folder_name(home: Home, folder: Path) -> str:
    """A folder as a contributor's name. Within the home it is relative, so that the home can move."""
    return str(folder.relative_to(home.path) if folder.is_relative_to(home.path) else folder)


def shape(source: Source) -> str:
    """What stays the same when a route's files are moved."""
    return digest([(file.role, file.segment, file.member, file.size, file.mtime_ns) for file in source.files])


def route_id_of(db: sqlite3.Connection, home: Home, source: Source) -> str:
    # Without a device, a name such as candump.log says nothing: only the place tells two recordings apart.
    named = home.pseudonym("r", source.device or source.path, name_apart(db, home, source))
    if db.execute("SELECT 1 FROM sources WHERE route_id = ?", (named,)).fetchone():
        return named
    query = "SELECT route_id, source FROM sources WHERE first_file = ? OR shape = ? ORDER BY route_id"
    for route_id, text in db.execute(query, (source.files[0].label, shape(source))):
        known = Source.model_validate_json(text)
        by_place = known.device == source.device and (not known.device or "~" in known.name) and not known.fault
        if by_place and (known.files[0].label == source.files[0].label or has_moved(home, known, source)):
            return route_id
    return named


def has_moved(home: Home, known: Source, found: Source) -> bool:
    """Its files are gone from where they were, or were in the inbox of the home that this one is a copy of."""
    old, new = Path(known.files[0].path), Path(found.files[0].path)
    copied_home = new.is_relative_to(home.inbox) and str(old).endswith(f"/{new.relative_to(home.path)}")
    return old != new and shape(known) == shape(found) and (copied_home or not old.exists())


def is_withdrawn(db: sqlite3.Connection, home: Home, new: Arrival, route_id: str) -> bool:
    source = new.source
    barring = [route_id, device_id(home, new.owner(home))]
    if source.device:
        barring.append(drive_id(home, source.device, source.name))
    elif not new.contributor:
        barring += [device_id(home, folder_name(home, folder)) for folder in Path(source.files[0].path).parents]
    return any(is_barred(db, pseudonym) for pseudonym in barring) or has_withdrawn_alias(db, home, source)


def drive_id(home: Home, device: str, name: str) -> str:
    """One drive can come as several bundles, ROUTE/route_0-9 and so on. This stands for them all."""
    return home.pseudonym("r", device, name.partition("/")[0])
