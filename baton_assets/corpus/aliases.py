"""A bundle filed under a name such as driver_5 may say which device recorded it. The two are then one contributor."""

import sqlite3

from baton_assets.home.consent import add_device, device_id, is_barred
from baton_assets.home.folder import Home
from baton_assets.recordings.headers import device_behind
from baton_assets.recordings.source import Source


def has_withdrawn_alias(db: sqlite3.Connection, home: Home, source: Source) -> bool:
    name = device_behind(source)
    return name is not None and is_barred(db, device_id(home, name))


def tie_alias(db: sqlite3.Connection, home: Home, device: str, source: Source) -> None:
    """The contributor keeps the pseudonym that a version has published, else that of `device`, the route's own."""
    if (name := device_behind(source)) is None:
        return
    query = "SELECT contributor_id FROM devices WHERE device_id = ?"
    own, other = (db.execute(query, (one,)).fetchone()[0] for one in (device, add_device(db, home, name)))
    if own != other:
        kept, merged = sorted((own, other), key=lambda contributor: not _is_in_a_version(db, contributor))
        db.execute("UPDATE devices SET contributor_id = ? WHERE contributor_id = ?", (kept, merged))


def _is_in_a_version(db: sqlite3.Connection, contributor: str) -> bool:
    query = "SELECT 1 FROM devices JOIN routes USING (device_id) JOIN members USING (route_id) WHERE contributor_id = ?"
    return db.execute(query, (contributor,)).fetchone() is not None
