"""What a withdrawal reaches, inside the home and outside it."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from baton_assets.corpus import inbox
from baton_assets.corpus.decoding import find_marks
from baton_assets.corpus.duplicates import same_drives
from baton_assets.home.folder import Home
from baton_assets.home.ledger import LISTED
from baton_assets.recordings.source import Source
from baton_assets.support.pool import spread
from baton_assets.withdrawal.inbox import holds
from baton_assets.withdrawal.naming import Named
from baton_assets.withdrawal.notice import NOTICE
from baton_models.store.folder import VersionFolder
from baton_models.support.wording import counted


@dataclass(frozen=True)
class Scope:
    devices: list[str]
    """Empty where only a route is withdrawn."""
    route_ids: list[str]
    drives: list[str]
    """Pseudonyms that bar a drive's further bundles, and its copies."""
    versions: list[str]
    emptied: list[str]
    """The schemes that lose a whole part, each with its version."""
    source_files: list[str]
    """Outside the home, so the maintainer's to deal with; as are `copies`."""
    copies: list[str]
    unlisted: list[str]
    """What lies in the inbox and can't be listed, so that it could hold anyone's drives."""


def find_scope(home: Home, named: Named) -> Scope:
    route_ids = routes_reached(home, named.devices, named.route_ids)
    marks = _undecoded_marks(home, route_ids)
    if copied := home.ledger.column(f"SELECT route_id FROM marks WHERE mark {LISTED}", json.dumps(marks)):
        route_ids = routes_reached(home, [], [*route_ids, *copied])
    folders = [folder for folder in folders_holding(home, route_ids) if folder.path.parent == home.versions]
    versions = [folder.path.name for folder in folders]
    emptied = [f"{scheme} in {folder.path.name}" for folder in folders for scheme in _emptied(folder, route_ids)]
    files = {file.path for source in sources_of(home, route_ids) for file in source.files}
    spares = home.ledger.column(f"SELECT path FROM spare_files WHERE route_id {LISTED}", json.dumps(route_ids))
    outside = sorted(file for file in files.union(filter(os.path.exists, spares)) if not holds(home, file))
    copies = _copies(home, versions, route_ids)
    unlisted = sorted({new.source.path for new in inbox.arrivals(home) if new.source.fault} - files)
    return Scope(named.devices, route_ids, [*named.drives, *marks], versions, emptied, outside, copies, unlisted)


def _undecoded_marks(home: Home, route_ids: Sequence[str]) -> list[str]:
    """A route that was only held is read now, so that it too is known under any other name."""
    query = f"SELECT route_id, source FROM routes JOIN sources USING (route_id) WHERE route_id {LISTED}"
    held = home.ledger.mapping(f"{query} AND revision IS NULL", json.dumps(list(route_ids)))
    found = spread(partial(find_marks, home), list(held.items()), "reading", on="here")
    return sorted({home.pseudonym("m", mark) for marks in found for mark in marks})


def _emptied(version: VersionFolder, route_ids: Sequence[str]) -> list[str]:
    parts = version.splits().group_by("scheme", "part").agg(gone=pl.col("route_id").is_in(list(route_ids)).all())
    return sorted(set(parts.filter("gone")["scheme"]))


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
    query = f"SELECT route_id FROM routes WHERE device_id {LISTED}"
    reached = {*route_ids, *home.ledger.column(query, json.dumps(list(devices)))}
    with home.ledger.transaction() as db:
        return sorted(reached.union(*(group for group in same_drives(db) if group & reached)))


def sources_of(home: Home, route_ids: Sequence[str]) -> list[Source]:
    query = f"SELECT source FROM sources WHERE route_id {LISTED}"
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
        lines.append("These can't be listed whole. Delete any that may hold their drives:")
        lines += [f"  {path}" for path in scope.unlisted]
    if scope.versions:
        lines.append("The versions' models are trained again where they can be; their studies and reports are not.")
        lines.append(
            f"After the erasure, send the home's {NOTICE} to everyone who has a copy; it says how to purge one."
        )
    return "\n".join(lines)
