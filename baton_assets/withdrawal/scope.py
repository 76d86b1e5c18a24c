"""What a withdrawal reaches, inside the home and outside it."""

import os
from collections.abc import Collection, Iterator, Sequence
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
from baton_assets.withdrawal.inbox import holds
from baton_assets.withdrawal.naming import Named
from baton_assets.withdrawal.notice import NOTICE
from baton_assets.withdrawal.revisions import versions_holding
from baton_assets.withdrawal.version_folder import DAMAGE
from baton_models.store.folder import VersionFolder
from baton_models.support.wording import counted

_HOLDS_NO_VERSION = {"routes", "dagster", "dagster-postgres", "drafts", "locks"}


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
    """Outside the home, so the maintainer's to deal with; as are `copies`."""
    copies: list[str]
    unlisted: list[str]
    """What lies in the inbox and can't be listed, so that it could hold anyone's drives."""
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
    files = {file.path for source in sources_of(home, route_ids) for file in source.files}
    files |= set(filter(os.path.exists, spare_files(home, route_ids)))
    outside = sorted(file for file in files if not holds(home, file) and not file.endswith(REPLACED))
    copies = _copies(home, route_ids)
    unlisted = sorted({source.path for source in find(home.inbox) if source.fault} - files)
    rest = (one for one in unowned if named.devices and one.route_id not in route_ids and one.status == "held")
    drives, nobodys = [*named.drives, *sorted(marks)], [f"{one.route_id}  {one.source_path}" for one in rest]
    return Scope(
        named.devices, route_ids, drives, sorted(owners), versions, emptied, outside, copies, unlisted, nobodys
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
    """Those that lie outside the home, and those inside it that were made for someone, who has their own."""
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
    reached = {*route_ids, *(route.route_id for route in all_routes(home) if route.device_id in devices)}
    return sorted(reached.union(*(group for group in same_drives(home) if group & reached)))


def folders_holding(home: Home, route_ids: Collection[str]) -> list[VersionFolder]:
    """Every version, release or copy of one, anywhere in the home, that holds one of the routes or might."""

    def has_one(folder: VersionFolder) -> bool:
        try:
            return folder.stored_info().withdrawal_pending or folder.routes()["route_id"].is_in(list(route_ids)).any()
        except DAMAGE:
            return any(file.stem in route_ids for file in folder.path.glob("*/r*.parquet"))

    found = {folder.resolve(): VersionFolder(folder) for folder in _version_folders(home, home.path, 0)}
    return list(filter(has_one, found.values()))


def _version_folders(home: Home, folder: Path, depth: int) -> Iterator[Path]:
    """Links are followed as far down as versions/NAME and releases/NAME, but never out of the inbox."""
    if depth and any((folder / name).is_file() for name in ("version.json", "routes.parquet")):
        yield folder
        if (folder / "version.json").is_file() and (folder / "routes.parquet").is_file():
            return
    with suppress(PermissionError, FileNotFoundError):
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            follow = depth < 2 and folder != home.inbox
            if entry.is_dir(follow_symlinks=follow) and (depth or entry.name not in _HOLDS_NO_VERSION):
                yield from _version_folders(home, Path(entry.path), depth + 1)


def receipt(scope: Scope) -> str:
    """It names source files, so it is printed and never stored."""
    what, stays = counted(len(scope.route_ids), "route"), "; the contributor stays" if scope.owners else ""
    lines = [
        f"The contributor, their consent and {what}." if scope.devices else f"{what}{stays}.",
        f"Whose: {', '.join(scope.owners) or 'nobody has been named'}.",
        f"Versions that change: {', '.join(scope.versions) or 'none'}.",
    ]
    if scope.emptied:
        lines.append(
            f"A part is left empty, so these become unusable and lose their models: {', '.join(scope.emptied)}."
        )
    outside = {"Source files": scope.source_files, "Exported copies": scope.copies}
    for what, paths in outside.items():
        if paths:
            lines += [f"{what} outside the home, which Baton leaves for you to deal with:", *(f"  {p}" for p in paths)]
    if not any(outside.values()):
        lines.append("Baton knows of nothing outside the home.")
    if scope.unlisted:
        lines.append("Baton can't read these files in the inbox. Delete any that may hold their drives:")
        lines += [f"  {path}" for path in scope.unlisted]
    if scope.unowned:
        lines.append("These recordings have no owner, and stay. If one is theirs, `baton withdraw ROUTE_ID` erases it:")
        lines += [f"  {route}" for route in scope.unowned]
    if scope.versions:
        lines.append("The versions' models, studies and reports are made again where they can be.")
        lines.append(f"After the erasure, send the home's {NOTICE} to everyone who has a copy; it says what to do.")
    lines.append(f"Keep {NOTICE} apart from your backups: after a restore, `baton withdraw --notice` needs it.")
    return "\n".join(lines)
