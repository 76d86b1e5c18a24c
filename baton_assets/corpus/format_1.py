"""A ledger of format 1 knew some routes and people by where their files lay. This finds, bars and flags those."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from baton_assets.corpus.marks import find_marks
from baton_assets.home import sources
from baton_assets.home.consent_sheet import names_nobody
from baton_assets.home.contributors import Device, all_devices, device_id, plain_name
from baton_assets.home.folder import Home
from baton_assets.home.routes import Route, all_routes, routes_marked
from baton_assets.home.sources import StoredSource
from baton_assets.home.withdrawals import any_barred
from baton_assets.recordings.content import signal_file
from baton_assets.recordings.facts import known_car
from baton_assets.recordings.format_1_key import format_1_key
from baton_assets.recordings.layouts import IN_CAPITALS
from baton_assets.recordings.source import Source


def find(home: Home, source: Source) -> StoredSource | None:
    """The route of format 1 that this recording is, if it has moved since, or is a copy."""
    if not home.began_in_format_1 or source.fault:
        return None
    named = sources.stored_sources(home, _route_ids(home, source)).values()
    alike = (known for known in (*named, *sources.with_shape_of(home, source)) if known.identity is None)
    if known := next((known for known in alike if signal_file(known.source).size == signal_file(source).size), None):
        return known
    if source.device_id and source.route_name:
        return None
    # A restore may have changed its place and its times. Then a file of the same size is read, to see if it is the one.
    sized = {known.route_id: known for known in sources.of_format_1_with_size(home, signal_file(source).size)}
    marks = [home.pseudonym("m", mark) for mark in find_marks(home, source)] if sized else []
    return next((sized[route_id] for route_id in sorted(routes_marked(home, marks)) if route_id in sized), None)


def may_be_barred(home: Home, source: Source) -> bool:
    """Whether format 1 barred this place or folder name. The recording may be that person's, or a later user's."""
    if not home.began_in_format_1 or source.fault:
        return False
    device, _ = format_1_key(source)
    owners = [device] if device else [folder_name(home, folder) for folder in Path(source.files[0].path).parents]
    return any_barred(home, [*_route_ids(home, source), *(device_id(home, owner) for owner in owners)])


def _route_ids(home: Home, source: Source) -> list[str]:
    device, name = format_1_key(source)
    return [home.pseudonym("r", device or source.path, one) for one in (name, f"{name}/{source.format}")]


def folder_name(home: Home, folder: Path) -> str:
    """A folder as an owner's name. Within the home it is relative, so that the home can move."""
    return str(folder.relative_to(home.path) if folder.is_relative_to(home.path) else folder)


def mixed_labels(routes: Iterable[Route]) -> set[str]:
    """Format 1 had one `driver_1` for all deliveries. Those that span several say nothing of whose a route is."""
    folders = defaultdict(set)
    for route in routes:
        if route.label and route.label == plain_name(route.label):
            folders[route.label].add(_delivery(route.label, route))
    return {label for label, found in folders.items() if len(found) > 1}


def _delivery(name: str | None, route: Route) -> Path:
    """The folder, or archive, within which the route's folder of that name lies. A name holds across CAR folders."""
    path = Path(route.source_path)
    if not (above := next((one.parent for one in path.parents if one.name.lower() == name), None)):
        return path
    return above.parent if IN_CAPITALS.fullmatch(above.name) and known_car(above.name) else above


def doubts(home: Home) -> list[str]:
    """The owners and ties that today's rules would not have made, each with what to do about it."""
    if not home.began_in_format_1:
        return []
    folders: dict[str | None, set[Path]] = defaultdict(set)
    for route in all_routes(home):
        folders[route.device_id].add(_delivery(route.owner, route))
    people: dict[str, list[Device]] = defaultdict(list)
    for device in all_devices(home):
        people[device.contributor_id].append(device)
    return [doubt for devices in people.values() for doubt in _doubts(devices, folders)]


def _doubts(devices: list[Device], folders: dict[str | None, set[Path]]) -> list[str]:
    mend = "say whose its routes are with `baton ingest PATH --contributor NAME`"
    real, found = [one.name for one in devices if one.kind == "device"], []
    for one in devices:
        old_label = one.kind == "label" and "~" not in one.name
        if one.kind == "folder" and folders[one.device_id]:
            found.append(f"the folder {one.name} stands for a contributor: {mend}")
        elif old_label and len(folders[one.device_id]) > 1:
            found.append(f"{one.name} has routes from several deliveries, which may be several people's: {mend}")
        if len(real) > 1 and (old_label or one.kind == "folder" or names_nobody(one.name)):
            found.append(f"{one.name!r} may be all that ties {', '.join(real)}: if so, `baton consent untie DEVICE`")
    return found
