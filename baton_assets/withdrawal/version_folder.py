"""Taking routes out of one version's folder, or a release's. Nobody else's rows or splits change."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

import polars as pl

from baton_assets.withdrawal.revisions import heading
from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.support.checksums import CHECKSUMS, read_checksums, write_checksums
from baton_models.support.errors import BatonError
from baton_models.support.files import PARTIAL, read_table, sha256, write_table, write_text
from baton_models.tables import PARTS, SCHEMES

DAMAGE = (BatonError, ValueError, FileNotFoundError, pl.exceptions.PolarsError)
"""What reading a damaged or incomplete folder raises."""


def erase_routes(
    folder: VersionFolder,
    route_ids: Collection[str],
    describe: Callable[[VersionInfo], None] | None = None,
    revision: int | None = None,
) -> None:
    """Readers refuse the folder from the first write to the last, so none sees half of the change.

    `describe` writes again what was said of the routes. The folder gets the `revision` given, else its next.
    """
    try:
        _erase(folder, set(route_ids), describe, revision)
    except DAMAGE as error:
        _erase_from_damaged(folder, set(route_ids), revision)
        print(f"baton: {folder.path} is damaged ({error}). The withdrawn routes are erased from it.", file=sys.stderr)


def _erase(
    folder: VersionFolder, gone: set[str], describe: Callable[[VersionInfo], None] | None, revision: int | None
) -> None:
    info = folder.stored_info()
    if not info.withdrawal_pending or (revision or 0) > info.revision:
        info = info.model_copy(update={"withdrawal_pending": True, "revision": revision or info.revision + 1})
        folder.write_info(info)
    delete_through_links(folder.runs, keep_top=folder.runs.is_symlink())
    _delete_named(folder.path, gone)
    stays = ~pl.col("route_id").is_in(list(gone))
    splits = folder.splits().filter(stays)
    write_table(folder.path / "splits.parquet", splits)
    write_table(folder.path / "routes.parquet", folder.routes().filter(stays))

    unusable = dict(info.unusable_schemes)
    for scheme in SCHEMES:
        if empty := [part for part in PARTS if splits.filter(scheme=scheme, part=part).is_empty()]:
            unusable.setdefault(scheme, f"a withdrawal emptied its {empty[0]} part")
    left_out = {scheme: kept for scheme, routes in info.left_out.items() if (kept := sorted(set(routes) - gone))}
    info = info.model_copy(update={"withdrawal_pending": False, "unusable_schemes": unusable, "left_out": left_out})

    _record(folder, info.revision, f"{len(folder.routes())} routes remain, each in the part where it was")
    if describe:
        describe(info)
    for checksums in sorted(folder.path.rglob(CHECKSUMS), key=lambda path: -len(path.parts)):
        _refresh_checksums(checksums.parent, {folder.path / "version.json": info.checksum()})
    folder.write_info(info)


def _erase_from_damaged(folder: VersionFolder, gone: set[str], revision: int | None) -> None:
    """Other people's files stay, so that the folder can still be mended. A table that can't be read goes."""
    delete_through_links(folder.runs, keep_top=folder.runs.is_symlink())
    _delete_named(folder.path, gone)
    for file in (*folder.path.glob("*.parquet"), *folder.path.glob("sample/*.parquet")):
        try:
            write_table(file, read_table(file).filter(~pl.col("route_id").is_in(list(gone))))
        except DAMAGE:
            file.unlink()
    with suppress(*DAMAGE):
        folder.write_info(folder.stored_info().model_copy(update={"withdrawal_pending": False}))
    if revision:
        _record(folder, revision, "the folder was damaged, and its documents are not brought up to date")
    for checksums in folder.path.rglob(CHECKSUMS):
        lines = checksums.read_text("utf-8", "replace").splitlines(True)
        write_text(checksums, "".join(line for line in lines if not gone.intersection(re.split(r"[\W_]", line))))


def delete_through_links(path: Path, keep_top: bool = False) -> None:
    """Delete a folder. It, or one directly in it, may be a link to another disk: then what it leads to goes too."""
    for inner in list(path.iterdir()) if path.is_dir() else ():
        _delete(inner)
    if not keep_top:
        _delete(path)


def _delete(path: Path) -> None:
    for one in dict.fromkeys((path.resolve(), path)):
        if one.is_dir() and not one.is_symlink():
            shutil.rmtree(one)
        else:
            one.unlink(missing_ok=True)


def _delete_named(folder: Path, route_ids: set[str]) -> None:
    """Delete whatever is named after these routes, and the scraps of cut-off writes, which could hold anything."""
    seen = set()
    for parent, children, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            children.clear()
            continue
        seen.add(real)
        for name in (*children, *files):
            if name.endswith(PARTIAL) or route_ids.intersection(re.split(r"[\W_]", name)):
                _delete(Path(parent, name))


def _record(folder: VersionFolder, revision: int, outcome: str) -> None:
    file = folder.path / "CHANGELOG.md"
    if heading(revision) not in (text := file.read_text("utf-8", "replace") if file.exists() else ""):
        said = f"Data was withdrawn; {outcome}. Scores on earlier revisions are not comparable."
        write_text(file, f"{text}\n{heading(revision)}\n{said}\n")


def _refresh_checksums(folder: Path, known: dict[Path, str]) -> None:
    """Remove the lines of files that are gone, and sum again the files that do not belong to one route."""
    checksums = {}
    for name, old in read_checksums(folder).items():
        path = folder / name
        if path.is_file():
            of_one_route = re.search(r"(?<![a-z0-9])r[0-9a-f]{16}", name)
            checksums[name] = known.get(path) or (old if of_one_route else sha256(path))
    write_checksums(folder, checksums)
