"""Whom, or which route, a withdrawal names."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path

from baton_assets.corpus import inbox
from baton_assets.corpus.identity import drive_id, folder_name
from baton_assets.corpus.intake import register
from baton_assets.home.consent import device_id, find_device, is_barred, normal
from baton_assets.home.folder import Home
from baton_assets.recordings.headers import device_behind
from baton_models.support.errors import UsageError

_SAME_PERSON = "contributor_id = (SELECT contributor_id FROM devices WHERE device_id = ?)"


@dataclass(frozen=True)
class Named:
    devices: list[str]
    """Empty where only a route is withdrawn."""
    route_ids: list[str]
    drives: list[str]
    """Pseudonyms that bar a drive's further bundles."""


def find_named(home: Home, who: str, route: str | None = None) -> Named | None:
    """None if they have been withdrawn already. A route's pseudonym as `who` stands for that route alone."""
    if "/" in who:
        who = folder_name(home, Path(who).resolve()) if Path(who).exists() else who.rstrip("/")
    arrived = inbox.arrivals(home)
    register(home, [new for new in arrived if normal(who) in (normal(new.owner(home)), device_behind(new.source))])
    if owner := home.ledger.column("SELECT device_id FROM routes WHERE route_id = ?", who):
        who, route = owner[0], who
    with home.ledger.transaction() as db:
        device = find_device(db, home, who)
        if device is None and any(is_barred(db, name) for name in (normal(who), device_id(home, who))):
            return None
    if device is None:
        raise UsageError(f"{who} is no device id or contributor that this home knows; see `baton consent list`")
    if route is None:
        return Named(home.ledger.column(f"SELECT device_id FROM devices WHERE {_SAME_PERSON}", device), [], [])
    routes = _named_routes(home, device, route)
    drives = [drive_id(home, row["device"], route) for row in routes if row["name"].startswith(f"{route}/")]
    return Named([], [row["route_id"] for row in routes], drives) if routes else None


def _named_routes(home: Home, device: str, route: str) -> list[sqlite3.Row]:
    """The person's routes of that name, this device's first; none if they have been withdrawn already."""
    query = "SELECT route_id, routes.name, device_id, devices.name AS device FROM routes JOIN devices USING (device_id)"
    theirs = home.ledger.rows(f"{query} WHERE {_SAME_PERSON}", device)
    # A drive that came as several bundles, ROUTE/route_0-9 and so on, is named by ROUTE alone.
    named = [row for row in theirs if route in (row["route_id"], row["name"], row["name"].partition("/")[0])]
    names = home.ledger.column(f"SELECT name FROM devices WHERE {_SAME_PERSON}", device)
    with home.ledger.transaction() as db:
        if named or any(is_barred(db, one) for one in (route, *(home.pseudonym("r", name, route) for name in names))):
            return [row for row in named if row["device_id"] == device] or named
    raise UsageError(f"they have no route {route}; theirs: {', '.join(row['name'] for row in theirs) or 'none'}")
