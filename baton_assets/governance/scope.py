"""What a withdrawal reaches, inside the home and outside it."""

import json
import os
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from baton_assets.corpus import inbox
from baton_assets.corpus.duplicates import same_drives
from baton_assets.corpus.identity import drive_id, folder_name
from baton_assets.corpus.inbox_erasure import holds
from baton_assets.corpus.intake import register
from baton_assets.governance.consent import device_id, find_device, is_barred, normal
from baton_assets.home import Home
from baton_assets.recordings.source import Source
from baton_assets.release.notice import NOTICE
from baton_models.errors import UsageError
from baton_models.folder import VersionFolder
from baton_models.wording import counted

_SAME_PERSON = "contributor_id = (SELECT contributor_id FROM devices WHERE device_id = ?)"


@dataclass(frozen=True)
class Scope:
    devices: list[str]
    """Empty where only a route is withdrawn."""
    route_ids: list[str]
    drives: list[str]
    """Pseudonyms that bar a drive's further bundles."""
    versions: list[str]
    source_files: list[str]
    """Outside the home, so the maintainer's to deal with; as are `copies`."""
    copies: list[str]


def find_scope(home: Home, who: str, route: str | None = None) -> Scope | None:
    """None if they have been withdrawn already. A route's pseudonym as `who` stands for that route alone."""
    if "/" in who:
        who = folder_name(home, Path(who).resolve()) if Path(who).exists() else who.rstrip("/")
    register(home, [new for new in inbox.arrivals(home) if normal(new.owner(home)) == normal(who)])
    if owner := home.ledger.column("SELECT device_id FROM routes WHERE route_id = ?", who):
        who, route = owner[0], who
    with home.ledger.transaction() as db:
        device = find_device(db, home, who)
        if device is None and any(is_barred(db, name) for name in (normal(who), device_id(home, who))):
            return None
    if device is None:
        raise UsageError(f"{who} is no device id or contributor that this home knows; see `baton consent list`")
    devices, drives = home.ledger.column(f"SELECT device_id FROM devices WHERE {_SAME_PERSON}", device), []
    if route is None:
        route_ids = routes_reached(home, devices, [])
    elif named := _named_routes(home, device, route):
        devices, route_ids = [], routes_reached(home, [], [row["route_id"] for row in named])
        drives = [drive_id(home, row["device"], route) for row in named if row["name"].startswith(f"{route}/")]
    else:
        return None
    versions = [folder.path.name for folder in folders_holding(home, route_ids) if folder.path.parent == home.versions]
    files = {file.path for source in sources_of(home, route_ids) for file in source.files}
    spare = "SELECT path FROM spare_files WHERE route_id IN (SELECT value FROM json_each(?))"
    files |= {path for path in home.ledger.column(spare, json.dumps(route_ids)) if Path(path).exists()}
    copies = _copies(home, versions, route_ids)
    outside = sorted(file for file in files if not holds(home, file))
    return Scope(devices, route_ids, drives, versions, outside, copies)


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


def _copies(home: Home, versions: Sequence[str], route_ids: Sequence[str]) -> list[str]:
    """Those that lie outside the home, and those inside it that were made for someone, who has their own."""
    found = set()
    for row in home.ledger.rows("SELECT * FROM releases"):
        version = row["version"].partition(" ")[0]
        has_them = set(json.loads(row["routes"])) & set(route_ids) if row["routes"] else version in versions
        if has_them and row["recipient"]:
            found.add(f"{row['path']} ({row['tier']} tier, given to {row['recipient']})")
        elif has_them and not Path(row["path"]).is_relative_to(home.path):
            found.add(row["path"])
    return sorted(found)


def routes_reached(home: Home, devices: Sequence[str], route_ids: Sequence[str]) -> list[str]:
    """These routes, all of these devices' routes, and every copy of any of them."""
    query = "SELECT route_id FROM routes WHERE device_id IN (SELECT value FROM json_each(?))"
    reached = {*route_ids, *home.ledger.column(query, json.dumps(list(devices)))}
    with home.ledger.transaction() as db:
        return sorted(reached.union(*(group for group in same_drives(db) if group & reached)))


def sources_of(home: Home, route_ids: Sequence[str]) -> list[Source]:
    query = "SELECT source FROM sources WHERE route_id IN (SELECT value FROM json_each(?))"
    return [Source.model_validate_json(text) for text in home.ledger.column(query, json.dumps(list(route_ids)))]


def folders_holding(home: Home, route_ids: Sequence[str]) -> list[VersionFolder]:
    """Every version, release or copy of one, anywhere in the home, that holds one of the routes."""
    found = []
    for parent, children, files in os.walk(home.path):
        folder = VersionFolder(Path(parent))
        if folder.path == home.path:
            children[:] = sorted(set(children) - {"routes", "dagster", "dagster-postgres", "drafts"})
        elif {"version.json", "routes.parquet"} <= set(files):
            children.clear()
            if folder.stored_info().withdrawal_pending or folder.routes()["route_id"].is_in(list(route_ids)).any():
                found.append(folder)
    return sorted(found, key=lambda folder: folder.path)


def receipt(scope: Scope) -> str:
    """It names source files, so it is printed and never stored."""
    what = counted(len(scope.route_ids), "route")
    lines = [
        f"The contributor, their consent and {what}." if scope.devices else f"{what}; the contributor stays.",
        f"Versions that change: {', '.join(scope.versions) or 'none'}.",
    ]
    outside = {"Source files": scope.source_files, "Exported copies": scope.copies}
    for what, paths in outside.items():
        if paths:
            lines += [f"{what} outside the home, which Baton leaves for you to deal with:", *(f"  {p}" for p in paths)]
    if not any(outside.values()):
        lines.append("Baton knows of nothing outside the home.")
    if scope.versions:
        lines.append(
            f"After the erasure, send the home's {NOTICE} to everyone who has a copy; it says how to purge one."
        )
    return "\n".join(lines)
