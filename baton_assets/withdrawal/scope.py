"""What a withdrawal reaches, inside the home and outside it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from baton_assets.corpus.marks import find_marks
from baton_assets.home.contributors import all_devices
from baton_assets.home.folder import Home
from baton_assets.home.releases import logged_releases
from baton_assets.home.routes import all_routes, marks_of, routes_marked, same_drives
from baton_assets.home.sources import REPLACED, StoredSource, sources_of, spare_files, stored_sources
from baton_assets.recordings.content import signal_file
from baton_assets.recordings.discovery import find
from baton_assets.recordings.storage import as_it_is_now
from baton_assets.support.pool import spread
from baton_assets.withdrawal.inbox import archives_with_unknown_files, device_names, holds
from baton_assets.withdrawal.naming import Named
from baton_assets.withdrawal.revisions import versions_holding
from baton_assets.withdrawal.version_folder import DAMAGE
from baton_models.store.folder import VersionFolder


@dataclass(frozen=True)
class Scope:
    devices: list[str]
    """Empty where only a route is withdrawn."""
    route_ids: list[str]
    drives: list[str]
    """Pseudonyms that bar a drive's further bundles, and its copies."""
    owners: list[str]
    """The names of the devices, and of the routes' owners. A copy of their drive may be filed under another."""
    versions: list[str]
    emptied: list[str]
    """The schemes that lose a whole part, each with its version."""
    source_files: list[str]
    """These and `copies` lie outside the home, so they are left for the maintainer."""
    copies: list[str]
    unlisted: list[str]
    """What lies in the inbox and can't be listed, so that it could hold anyone's drives."""
    archives: list[str]
    """Those in the inbox that lose their drives, and keep files that Baton can't tell the owner of."""
    unowned: list[str]
    """The recordings that nobody has been named for, which could be theirs too."""


def find_scope(home: Home, named: Named) -> Scope:
    route_ids = routes_reached(home, named.devices, named.route_ids)
    marks = set().union(*_undecoded_marks(home, route_ids).values())
    route_ids = routes_reached(home, [], [*route_ids, *routes_marked(home, marks)])
    # A copy that has lost its owner, and was compressed or cut short, is known only by reading it.
    unowned = [route for route in all_routes(home) if route.owner is None and route.route_id not in route_ids]
    theirs = marks.union(*marks_of(home, route_ids).values())
    read = _undecoded_marks(home, [route.route_id for route in unowned if theirs])
    route_ids = sorted({*route_ids, *(route_id for route_id, found in read.items() if found & theirs)})
    owners = {one.name for one in all_devices(home) if one.device_id in named.devices}
    owners |= {route.owner for route in all_routes(home, route_ids) if route.owner}
    versions = list(versions_holding(home, route_ids))
    emptied = [f"{scheme} in {name}" for name in versions for scheme in _emptied(home.versions / name, route_ids)]
    sources, waiting = sources_of(home, route_ids), find(home.inbox)
    files = {file.path for source in sources for file in source.files}
    files |= set(filter(os.path.exists, spare_files(home, route_ids)))
    # Erasing deletes a link in the inbox, and leaves what it leads to.
    files |= {os.path.realpath(file) for file in files if holds(home, file) and Path(file).is_symlink()}
    labels = {file.label for source in sources for file in source.files}
    in_inbox = [source for source in waiting if any(file.label in labels for file in source.copies)]
    rest = (one for one in unowned if named.devices and one.route_id not in route_ids and one.status == "held")
    return Scope(
        devices=named.devices,
        route_ids=route_ids,
        drives=[*named.drives, *sorted(marks)],
        owners=sorted(owners),
        versions=versions,
        emptied=emptied,
        source_files=sorted(file for file in files if not holds(home, file) and not file.endswith(REPLACED)),
        copies=_copies(home, route_ids),
        unlisted=sorted({source.path for source in waiting if source.fault} - files),
        archives=archives_with_unknown_files(home, waiting, in_inbox, device_names(home, named.devices)),
        unowned=[f"{one.route_id}  {one.source_path}" for one in rest],
    )


def _undecoded_marks(home: Home, route_ids: Sequence[str]) -> dict[str, set[str]]:
    """A route that was only held is read now, so that it too is known under any other name."""
    held = stored_sources(home, [route.route_id for route in all_routes(home, route_ids) if not route.decoding])
    untouched = [one for one in held.values() if as_it_is_now(file := signal_file(one.source)) == file]

    def read(stored: StoredSource) -> tuple[str, set[str]]:
        return stored.route_id, {home.pseudonym("m", mark) for mark in find_marks(home, stored.source)}

    return dict(spread(read, untouched, "reading", on="here"))


def _emptied(version: Path, route_ids: Sequence[str]) -> list[str]:
    with suppress(*DAMAGE):
        gone = pl.col("route_id").is_in(list(route_ids)).all()
        parts = VersionFolder(version).splits().group_by("scheme", "part").agg(gone=gone)
        return sorted(set(parts.filter("gone")["scheme"]))
    return []


def _copies(home: Home, route_ids: Sequence[str]) -> list[str]:
    """The releases and exports with these routes that lie outside the home, or were handed to someone."""
    found = set()
    for one in logged_releases(home):
        has_them = set(one.routes) & set(route_ids)
        if has_them and one.recipient:
            found.add(f"{one.path} ({one.tier} tier, given to {one.recipient})")
        elif has_them and not Path(one.path).is_relative_to(home.path):
            found.add(one.path)
    return sorted(found)


def routes_reached(home: Home, devices: Sequence[str], route_ids: Sequence[str]) -> list[str]:
    """These routes, all of these devices' routes, and every copy of any of them."""
    reached = {
        *route_ids,
        *(route.route_id for route in (all_routes(home) if devices else ()) if route.device_id in devices),
    }
    return sorted(reached.union(*same_drives(home, reached)))
