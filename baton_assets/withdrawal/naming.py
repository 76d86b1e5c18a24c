"""Whom, or which routes, a withdrawal names."""

import sys
from dataclasses import dataclass
from pathlib import Path

from baton_assets.corpus.format_1 import folder_name
from baton_assets.corpus.identity import drive_id
from baton_assets.corpus.intake import register
from baton_assets.home.contributors import Device, device_id, device_named, find_device, normal, same_person
from baton_assets.home.folder import Home
from baton_assets.home.routes import all_routes, find_route
from baton_assets.home.sources import spare_files, stored_sources
from baton_assets.home.withdrawals import any_barred
from baton_assets.recordings.discovery import find
from baton_assets.recordings.source import Source
from baton_models.support.errors import UsageError


@dataclass(frozen=True)
class Named:
    devices: list[str]
    """Empty where only routes are withdrawn."""
    route_ids: list[str]
    drives: list[str]
    """Pseudonyms that bar a drive's further bundles."""


def find_named(home: Home, who: str, route: str | None = None, only_look: bool = False) -> Named | None:
    """None if they have been withdrawn already. Their routes in the inbox are taken in first, unless we `only_look`.

    A route's id as `who` stands for that route alone, and a folder for the routes that lie in it.
    """
    folder = Path(who).expanduser().absolute() if "/" in who else None

    def is_theirs(source: Source) -> bool:
        in_folder = bool(folder and Path(source.path).is_relative_to(folder))
        return in_folder or normal(who) in (source.device_id, source.label)

    def may_be_theirs(source: Source) -> bool:
        """Only the ledger can tell whose a recording is that has a label, or no device id."""
        return bool((source.label or not source.device_id) and (source.fault or source.simulated == simulated))

    waiting, simulated = find(home.inbox), home.simulated
    if only_look and any(map(is_theirs, waiting)):
        return Named([], [], [])
    if not only_look and (found := [one for one in waiting if is_theirs(one) or may_be_theirs(one)]):
        for line in register(home, found).told:
            print(line, file=sys.stderr)
    if find_route(home, normal(who)):
        return Named([], [normal(who)], [])
    device = find_device(home, who.rstrip("/")) or (folder and device_named(home, folder_name(home, folder.resolve())))
    if device and route:
        return _route_of(home, device, route)
    if device:
        return Named([one.device_id for one in same_person(home, device.device_id)], [], [])
    if folder and not route and (inside := _routes_in(home, folder)):
        return Named([], inside, [])
    if any_barred(home, [normal(who), device_id(home, who)]):
        return None
    raise UsageError(f"{who} is no device id or contributor that this home knows; see `baton consent list`")


def _routes_in(home: Home, folder: Path) -> list[str]:
    """Those with any file in it, read or not. A route whose place another has taken is no longer there."""
    folder, found = folder.resolve(), []
    for route_id, stored in stored_sources(home).items():
        files = [*(file.path for file in stored.source.files), *spare_files(home, [route_id])]
        if stored.first_file and any(Path(file).resolve().is_relative_to(folder) for file in files):
            found.append(route_id)
    return found


def _route_of(home: Home, device: Device, route: str) -> Named | None:
    """The person's routes of that name, this device's first."""
    theirs = [one for one in all_routes(home) if one.contributor_id == device.contributor_id]
    # A drive that came as several bundles, ROUTE/route_0-9 and so on, is named by ROUTE alone.
    named = [one for one in theirs if route in (one.route_id, one.name, one.name.partition("/")[0])]
    if named := [one for one in named if one.device_id == device.device_id] or named:
        drives = [drive_id(home, one.owner or "", route) for one in named if one.name.startswith(f"{route}/")]
        return Named([], [one.route_id for one in named], drives)
    earlier = (home.pseudonym("r", one.name, route) for one in same_person(home, device.device_id))
    if any_barred(home, [route, *earlier]):
        return None
    raise UsageError(f"they have no route {route}; theirs: {', '.join(one.name for one in theirs) or 'none'}")
