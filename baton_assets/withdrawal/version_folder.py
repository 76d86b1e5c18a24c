"""Taking routes out of one version's folder, or a release's. Nobody else's rows or splits change."""

import os
import re
import shutil
from collections.abc import Callable, Collection
from pathlib import Path

import polars as pl

from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.support.checksums import CHECKSUMS, read_checksums, write_checksums
from baton_models.support.files import PARTIAL, sha256, write_table, write_text
from baton_models.tables import PARTS, SCHEMES


def purge(
    folder: VersionFolder,
    route_ids: Collection[str],
    describe: Callable[[VersionInfo], None] | None = None,
    revision: int | None = None,
) -> None:
    """Readers refuse the folder from the first write to the last, so none sees half of the change.

    `describe` writes again what was said of the routes. A copy that catches up is given its `revision`.
    """
    gone, info = set(route_ids), folder.stored_info()
    if not info.withdrawal_pending:
        info = info.model_copy(update={"withdrawal_pending": True, "revision": revision or info.revision + 1})
        folder.write_info(info)
    if folder.runs.exists():
        shutil.rmtree(folder.runs)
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

    _record(folder.path / "CHANGELOG.md", info.revision, len(folder.routes()))
    if describe:
        describe(info)
    for checksums in sorted(folder.path.rglob(CHECKSUMS), key=lambda path: -len(path.parts)):
        _refresh_checksums(checksums.parent, {folder.path / "version.json": info.checksum()})
    folder.write_info(info)


def _delete_named(folder: Path, route_ids: set[str]) -> None:
    """With them go the scraps of writes that were cut off, which could hold anything."""
    for parent, children, files in os.walk(folder):
        for name in (*children, *files):
            if name.endswith(PARTIAL) or route_ids.intersection(re.split(r"[\W_]", name)):
                path = Path(parent, name)
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink()


def _record(changelog: Path, revision: int, routes: int) -> None:
    heading, text = f"## Revision {revision}\n", changelog.read_text(encoding="utf-8") if changelog.exists() else ""
    if heading not in text:
        what = f"Data was withdrawn; {routes} routes remain, each in the part where it was."
        write_text(changelog, f"{text}\n{heading}\n{what} Scores on earlier revisions are not comparable.\n")


def _refresh_checksums(folder: Path, known: dict[Path, str]) -> None:
    """Drop the lines of files that are gone, and sum again the files that do not belong to one route."""
    checksums = {}
    for name, old in read_checksums(folder).items():
        path = folder / name
        if path.is_file():
            of_one_route = re.search(r"(?<![a-z0-9])r[0-9a-f]{16}", name)
            checksums[name] = known.get(path) or (old if of_one_route else sha256(path))
    write_checksums(folder, checksums)
