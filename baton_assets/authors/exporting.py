"""Writing a version in the authors' layout."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from baton_assets.authors import names
from baton_assets.authors.bundles import unshifted, write_bundles
from baton_assets.authors.sheets import own_sheets
from baton_assets.home.folder import Home
from baton_assets.home.guard import guard_of
from baton_assets.home.versions import read_plan
from baton_assets.privacy.forbidden import Forbidden
from baton_assets.privacy.scan import Blocked
from baton_assets.protocol import authors_layout
from baton_assets.recordings.source import SIMULATED_MARKER
from baton_assets.release.clocks import require_undated
from baton_assets.release.contents import whole_name
from baton_assets.release.destination import Entry, check_destination, leaving, move_into_place
from baton_assets.release.outputs import note_copy
from baton_assets.support.verification import seal
from baton_assets.versions.adopted import adopted_routes, is_adopted, published_rows, routes_of
from baton_assets.versions.composition import undated
from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import scratch_folder, write_text
from baton_models.tables import PARTS, SCHEMES

_BATCH_S = 4 * 3600
_ROW_IDS = {
    "activation": ("ACT", 5),
    "takeover": ("TAKE", 5),
    "task1": ("T1", 7),
    "task2": ("T2", 7),
    "task3": ("T3", 7),
}
"""By the first word of a file's name: the prefix and the digits of its rows' ids."""


def export(version: VersionFolder, home: Home | None, out: Path, real_names: bool, signals: bool) -> int:
    """`home` is the one that published the version, if this is its own folder. Gives the number of routes."""
    if (real_names or signals) and not home:
        raise UsageError("--real-names and --signals need the home that holds the recordings: name one of its versions")
    check_destination(home, out)
    with _written(version, home, out, real_names) as (scratch, info):
        routes = version.routes().sort("route_id").with_columns(undated())
        plan = read_plan(home, info.name) if home else None
        decoded = {route.route_id: route for route in routes_of(home, plan)} if home and plan else {}
        # An erratum's version has other labels or splits than were published.
        adopted = adopted_routes(home, plan) if home and plan and not plan.patch and is_adopted(home, plan) else []
        shifts = {route_id: route.facts.decoded.shift_s for route_id, route in decoded.items()}
        who = (
            names.real_names(home, routes, shifts, adopted) if home and real_names else names.pseudonyms(routes, shifts)
        )
        forbidden = Forbidden.of(home, "public") if home and not real_names else None
        if home and forbidden:
            require_undated(home, version)
            _require_harmless(
                authors_layout.ROUTES, routes.select("vehicle_model", "software", "device_type"), forbidden
            )

        published, sheets = adopted[0].adoption().files if adopted else {}, authors_layout.sheets(info.recipe)
        for file in (file for file in published if file.endswith(".csv")):
            rows = published_rows(adopted, file)
            if forbidden:
                _require_harmless(file, rows := names.renamed(rows, who), forbidden)
            rows.drop("pseudonym", strict=False).write_csv(scratch / file)
        for scheme in SCHEMES:
            file = authors_layout.split_file(scheme)
            parts = published_rows(adopted, file) if file in published else _parts(version, scheme)
            for name in (file, authors_layout.TEMPORAL_SPLIT) if scheme == "within_driver" else (file,):
                if len(parts):
                    write_split(scratch / name, names.renamed(parts, who))

        # Only beside the original bundles do times go back on those bundles' clock.
        who = who if real_names else who.with_columns(shift_s=0.0)
        _write_own(version, routes, who, {file: sheets[file] for file in sheets if file not in published}, scratch)
        if signals:
            write_bundles(decoded, routes, who, scratch / "bundles")
        ids = dict(who.select("pseudonym", "route_id").rows())
        if info.simulated:
            write_text(scratch / SIMULATED_MARKER, "These tables come from simulated drives.\n")
        record = authors_layout.Record(
            version=whole_name(info), revision=info.revision, simulated=info.simulated, recipe=info.recipe, routes=ids
        )
        write_text(scratch / authors_layout.RECORD, record.model_dump_json(indent=2) + "\n")
        seal(scratch)
    return len(routes)


def write_split(file: Path, rows: pl.DataFrame) -> None:
    lists = {f"{part}_routes": rows.filter(part=part)["route_id"].to_list() for part in PARTS}
    write_text(file, json.dumps(lists, indent=2) + "\n")


@contextmanager
def _written(
    version: VersionFolder, home: Home | None, out: Path, real_names: bool
) -> Iterator[tuple[Path, VersionInfo]]:
    with guard_of(version)():
        info, route_ids = version.info(), version.routes()["route_id"].to_list()
        if not route_ids:
            raise BatonError(f"{info.name} has no route left to export")
        if home:
            with leaving(
                home, out, Entry(info, "export with real names" if real_names else "export", route_ids)
            ) as scratch:
                yield scratch, info
        else:
            with scratch_folder(out) as scratch:
                yield scratch, info
                note_copy(version, out, "export", route_ids)
                move_into_place(scratch, out)


def _require_harmless(file: str, rows: pl.DataFrame, forbidden: Forbidden) -> None:
    if findings := [f"{file}: {what}" for what in names.given_away(rows, forbidden)]:
        raise Blocked(findings)


def _parts(version: VersionFolder, scheme: str) -> pl.DataFrame:
    return version.splits().filter(scheme=scheme).select("route_id", "part", pseudonym="route_id")


def _write_own(
    version: VersionFolder,
    routes: pl.DataFrame,
    who: pl.DataFrame,
    sheets: Mapping[str, authors_layout.Sheet],
    folder: Path,
) -> None:
    """A few hours at a time, so that memory does not grow with the corpus."""
    recipe, written = version.info().recipe, dict.fromkeys(sheets, 0)
    batches = routes.group_by(batch=pl.col("duration_s").cum_sum() // _BATCH_S, maintain_order=True) if sheets else ()
    for _, batch in batches:
        made = own_sheets(version, recipe, batch)
        for file, sheet in sheets.items():
            rows = made[file].rename({"route_id": "pseudonym"}).drop(*authors_layout.WHO, strict=False)
            rows = rows.join(who, "pseudonym", maintain_order="left")
            rows = rows.with_columns(
                unshifted(one, pl.col("shift_s")) for one in authors_layout.TIMES if one in sheet.columns
            )
            if numbering := _ROW_IDS.get(file.partition("_")[0]):
                number = (pl.int_range(pl.len()) + written[file] + 1).cast(pl.String).str.zfill(numbering[1])
                rows = rows.with_columns((f"{numbering[0]}_" + number).alias(sheet.columns[0]))
            with (folder / file).open("ab") as opened:
                rows.select(sheet.columns).write_csv(opened, include_header=not opened.tell())
            written[file] += len(rows)
