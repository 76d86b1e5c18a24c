"""Writing a version in the authors' layout."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from baton_assets.authors import layout
from baton_assets.authors.bundles import write_bundles
from baton_assets.authors.sheets import route_sheets, segments
from baton_assets.authors.stored import AdoptedRevision, adopted_routes, is_adopted, published_rows
from baton_assets.governance.versions import read_plan
from baton_assets.home import Home
from baton_assets.recordings import facts
from baton_assets.recordings.source import SIMULATED_MARKER
from baton_assets.release.composition import undated
from baton_assets.release.contents import whole_name
from baton_assets.release.destination import Entry, check_destination, leaving, move_into_place, scratch_beside
from baton_assets.release.outputs import guard_of, note_copy
from baton_assets.release.verification import seal
from baton_models.errors import BatonError, UsageError
from baton_models.files import write_text
from baton_models.folder import VersionFolder, VersionInfo
from baton_models.tables import PARTS, SCHEMES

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
        adopted = _as_published(home, info) if home else []
        who = _real_names(home, routes, adopted) if home and real_names else _pseudonyms(routes)
        published = adopted[0].adoption().files if adopted else {}
        sheets = layout.sheets(info.recipe)
        for file in sheets.keys() & published.keys():
            rows = published_rows(adopted, file)
            (rows.drop("pseudonym") if real_names else _renamed(rows, who)).write_csv(scratch / file)
        _write_own(
            version, info, routes, who, {file: sheets[file] for file in sheets if file not in published}, scratch
        )
        for scheme in SCHEMES:
            file = layout.split_file(scheme)
            parts = published_rows(adopted, file) if file in published else _parts(version, scheme)
            if len(parts):
                write_split(scratch / file, _renamed(parts, who))
        ids = dict(who.select("pseudonym", "route_id").rows())
        if home and signals:
            write_bundles(home, info.name, routes, who, scratch / "bundles")
        if info.simulated:
            write_text(scratch / SIMULATED_MARKER, "These tables come from simulated drives.\n")
        record = layout.Record(
            version=whole_name(info), revision=info.revision, simulated=info.simulated, recipe=info.recipe, routes=ids
        )
        write_text(scratch / layout.RECORD, record.model_dump_json(indent=2) + "\n")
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
            with scratch_beside(out) as scratch:
                yield scratch, info
                note_copy(version, out, "export", route_ids)
                move_into_place(scratch, out)


def _as_published(home: Home, info: VersionInfo) -> list[AdoptedRevision]:
    """The routes of an adopted version whose labels and splits no erratum has changed."""
    plan = read_plan(home, info.name)
    return adopted_routes(home, plan) if plan and not plan.patch and is_adopted(home, plan) else []


def _car(vehicle_model: str | None) -> str:
    return re.sub(r"\W+", "_", vehicle_model or "").strip("_") or "UNKNOWN"


def _who(rows: Sequence[tuple[str, str, str, str | None]]) -> pl.DataFrame:
    who = pl.DataFrame(rows, dict.fromkeys(("pseudonym", *layout.WHO), pl.String), orient="row")
    # A spreadsheet would run a name that starts like a formula.
    return who.with_columns(pl.col("vehicle_model").str.strip_chars_start("+- "))


def _pseudonyms(routes: pl.DataFrame) -> pl.DataFrame:
    about = routes.select("route_id", "contributor_id", "vehicle_model", "duration_s").rows()
    return _who(
        [
            (route_id, f"{_car(car)}/{person}/{route_id}/route_0-{segments(duration_s) - 1}", person, car)
            for route_id, person, car, duration_s in about
        ]
    )


def _real_names(home: Home, routes: pl.DataFrame, adopted: Sequence[AdoptedRevision]) -> pl.DataFrame:
    query = "SELECT route_id, devices.name, routes.name FROM routes JOIN devices USING (device_id)"
    names = {route_id: (device, name) for route_id, device, name in home.ledger.rows(query)}
    theirs = {row["pseudonym"]: row for row in published_rows(adopted, layout.ROUTES).to_dicts()} if adopted else {}
    rows = []
    for route_id, car, duration_s in routes.select("route_id", "vehicle_model", "duration_s").rows():
        # Where a source named no device, its owner is a person's name or a folder's path.
        device, name = re.sub(r"\W+", "_", names[route_id][0]), names[route_id][1]
        bundle = name if "/" in name else f"{name}/route_0-{segments(duration_s) - 1}"
        their_id = f"{device}/{name}" if re.fullmatch(r"driver_\d+", device) else f"{_car(car)}/{device}/{bundle}"
        listed = theirs.get(route_id, {})
        rows.append((route_id, listed.get("route_id", their_id), listed.get("driver_id", device), car))
    return _who(rows)


def _renamed(rows: pl.DataFrame, who: pl.DataFrame) -> pl.DataFrame:
    """Published rows under other names. Free text about a route is cut down as ingesting cuts it."""
    columns = rows.drop("pseudonym").columns
    joined = rows.drop(*layout.WHO, strict=False).join(who, on="pseudonym", maintain_order="left")
    for column, harmless in (("op_version", facts.software), ("device_type", facts.device_type)):
        if column in columns:
            joined = joined.with_columns(pl.Series(column, list(map(harmless, joined[column])), pl.String))
    return joined.select(undated(column) if column == "op_version" else column for column in columns)


def _parts(version: VersionFolder, scheme: str) -> pl.DataFrame:
    return version.splits().filter(scheme=scheme).select("route_id", "part", pseudonym="route_id")


def _write_own(
    version: VersionFolder,
    info: VersionInfo,
    routes: pl.DataFrame,
    who: pl.DataFrame,
    sheets: dict[str, layout.Sheet],
    folder: Path,
) -> None:
    """A route at a time, so that memory does not grow with the corpus."""
    written = dict.fromkeys(sheets, 0)
    for index, names in enumerate(who.drop("pseudonym").to_dicts() if sheets else ()):
        made = route_sheets(version, info.recipe, routes.slice(index, 1))
        for file, sheet in sheets.items():
            rows = made[file].with_columns(**{column: pl.lit(name, pl.String) for column, name in names.items()})
            if numbering := _ROW_IDS.get(file.partition("_")[0]):
                number = (pl.int_range(pl.len()) + written[file] + 1).cast(pl.String).str.zfill(numbering[1])
                rows = rows.with_columns((f"{numbering[0]}_" + number).alias(sheet.columns[0]))
            with (folder / file).open("ab") as opened:
                rows.select(sheet.columns).write_csv(opened, include_header=index == 0)
            written[file] += len(rows)
