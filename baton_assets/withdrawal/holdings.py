"""All that a home holds on one person: in words, and as a copy for them."""

import shutil
from pathlib import Path

from baton_assets.home.consent import answers_of
from baton_assets.home.contributors import Device, same_person
from baton_assets.home.folder import Home
from baton_assets.home.releases import logged_releases
from baton_assets.home.routes import Route, all_routes
from baton_assets.home.sources import sources_of
from baton_assets.home.versions import members, published
from baton_assets.recordings.storage import as_it_is_now, open_file
from baton_assets.release.destination import check_destination
from baton_assets.withdrawal.inbox import holds
from baton_models.support.errors import UsageError
from baton_models.support.files import PARTIAL, scratch_folder
from baton_models.support.wording import counted

_GUIDE = """
Each folder is one of your drives. In it, `decoded-…` holds what was read from the recording, as Parquet files that
pandas, Polars or DuckDB open: the vehicle's signals, your GPS positions and the CAN bus; under `derived`, the labels;
and under `features`, what was computed from your video. A drive that was decoded more than once has several such
folders. `recording` holds the files themselves, where they are still kept.
"""


def describe(home: Home, device: Device) -> str:
    devices, routes = same_person(home, device.device_id), _routes(home, device)
    lines = [f"Contributor {device.contributor_id}{' (simulated)' if home.simulated else ''}"]
    for one in devices:
        lines += [f"  {one.kind} {one.name}", *(f"    {answer}" for answer in answers_of(home, one.device_id))]
    lines.append(f"\n{counted(len(routes), 'route')}")
    frozen, versions = members(home, [route.route_id for route in routes]), published(home)
    for route in routes:
        state = route.status + (f", {route.duration_s:.0f} s" if route.duration_s else "")
        lines += [f"  {route.route_id}  {route.name}  {state}", f"    from {route.source_path}"]
        lines += [f"    {route.reason}"] if route.reason else []
        holding = {one.version for one in frozen if one.route_id == route.route_id}
        lines += [f"    in {', '.join(names)}"] if (names := [name for name in versions if name in holding]) else []
    ids = {route.route_id for route in routes}
    copies = [one for one in logged_releases(home) if ids & set(one.routes)]
    lines.append(f"\n{counted(len(copies), 'release or export')} with their data")
    for copy in copies:
        recipient = f", for {copy.recipient}" if copy.recipient else ""
        lines.append(f"  {copy.made_on}  {copy.version}, {copy.tier}{recipient}")
    return "\n".join(lines)


def write_copy(home: Home, device: Device, out: Path) -> None:
    """Nothing is left out or blurred, since it is for the person themselves. Only its owner may read the folder."""
    if out.is_relative_to(home.path):
        raise UsageError(f"{out} is inside the home, where a withdrawal would miss it: give --out a folder outside")
    check_destination(home, out)
    with home.writing(), scratch_folder(out) as scratch:
        scratch.chmod(0o700)
        (scratch / "README.txt").write_text(f"{describe(home, device)}\n{_GUIDE}", encoding="utf-8")
        for route in _routes(home, device):
            _copy_route(home, route, scratch / route.route_id)
        scratch.rename(out)


def _routes(home: Home, device: Device) -> list[Route]:
    theirs = (route for route in all_routes(home) if route.contributor_id == device.contributor_id)
    return sorted(theirs, key=lambda route: route.sort_key)


def _copy_route(home: Home, route: Route, out: Path) -> None:
    internal = shutil.ignore_patterns("*.sha256", "source.json", f"*{PARTIAL}")
    for facts in home.route(route.route_id).glob("[!.]*/facts.json"):
        shutil.copytree(facts.parent, out / f"decoded-{facts.parent.name}", ignore=internal)
    (source,) = sources_of(home, [route.route_id])
    # What can't be listed could hold other people's drives.
    for file in () if source.fault else source.files:
        # A file of another size may be another person's by now.
        if holds(home, file.path) and (now := as_it_is_now(file)) and now.size == file.size:
            target = out / "recording" / str(file.segment) / f"{file.role}{''.join(Path(file.label).suffixes)}"
            target.parent.mkdir(parents=True, exist_ok=True)
            with open_file(file) as content, target.open("wb") as copy:
                shutil.copyfileobj(content, copy)
