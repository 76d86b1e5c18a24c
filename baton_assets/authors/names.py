"""What an export calls each route, and on which clock: pseudonyms, or what leads to the original bundles.

A frame `who` has a row for each route: `pseudonym`, the columns of WHO, and the `shift_s` that ingesting took off.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from baton_assets.authors.labels import rebased
from baton_assets.authors.sheets import segments
from baton_assets.home.folder import Home
from baton_assets.home.routes import all_routes
from baton_assets.privacy.forbidden import Forbidden
from baton_assets.protocol import authors_layout
from baton_assets.recordings import facts
from baton_assets.versions.adopted import AdoptedRoute, published_rows
from baton_assets.versions.composition import undated

_PLAIN = r"^(-?\d{1,9}(\.\d*)?([eE]-\d+)?|[A-Z]{1,4}\d?_\d{1,7})$"
"""A number too small for a date, or a row's id."""


def pseudonyms(routes: pl.DataFrame, shifts: Mapping[str, float]) -> pl.DataFrame:
    rows = []
    for route_id, person, car, count in routes.select("route_id", "contributor_id", "vehicle_model", segments()).rows():
        rows.append((route_id, f"{_folder(car)}/{person}/{route_id}/route_0-{count - 1}", person, car))
    return _who(rows, shifts)


def real_names(
    home: Home, routes: pl.DataFrame, shifts: Mapping[str, float], adopted: Sequence[AdoptedRoute]
) -> pl.DataFrame:
    names = {one.route_id: (one.owner_names[0], one.name) for one in all_routes(home) if one.owner}
    theirs = (
        {row["pseudonym"]: row for row in published_rows(adopted, authors_layout.ROUTES).to_dicts()} if adopted else {}
    )
    rows = []
    for route_id, car, count in routes.select("route_id", "vehicle_model", segments()).rows():
        # Where a source named no device, its owner is a person's name or a folder's path.
        device, name = re.sub(r"\W+", "_", names[route_id][0]), names[route_id][1]
        bundle = name if "/" in name else f"{name}/route_0-{count - 1}"
        their_id = f"{device}/{name}" if re.fullmatch(r"driver_\d+", device) else f"{_folder(car)}/{device}/{bundle}"
        listed = theirs.get(route_id, {})
        rows.append((route_id, listed.get("route_id", their_id), listed.get("driver_id", device), car))
    return _who(rows, shifts)


def renamed(rows: pl.DataFrame, who: pl.DataFrame) -> pl.DataFrame:
    """Published rows under other names. Free text about a route, and its clock, are cut down as ingesting cuts them."""
    columns = rows.drop("pseudonym").columns
    joined = rows.drop(*authors_layout.WHO, strict=False).join(who, on="pseudonym", maintain_order="left")
    for column, harmless in (("op_version", facts.software), ("device_type", facts.device_type)):
        if column in columns:
            joined = joined.with_columns(pl.Series(column, list(map(harmless, joined[column])), pl.String))
    joined = rebased(joined, pl.col("shift_s")) if who["shift_s"].max() else joined
    return joined.select(undated(column) if column == "op_version" else column for column in columns)


def given_away(rows: pl.DataFrame, forbidden: Forbidden) -> Iterator[str]:
    """What these cells of text would tell, although their routes have pseudonyms."""
    for column in rows.select(pl.col(pl.String).exclude("route_id", "driver_id")):
        if len(odd := column.filter(~column.str.contains(_PLAIN)).unique()):
            found = forbidden.in_text(" |\n".join(odd.sort()), free=column.name == "vehicle_model")
            yield from (f"{column.name} holds {what}" for what in found)


def _folder(vehicle_model: str | None) -> str:
    return re.sub(r"\W+", "_", vehicle_model or "").strip("_") or "UNKNOWN"


def _who(rows: Sequence[tuple[str, str, str, str | None]], shifts: Mapping[str, float]) -> pl.DataFrame:
    who = pl.DataFrame(rows, dict.fromkeys(("pseudonym", *authors_layout.WHO), pl.String), orient="row")
    return who.with_columns(
        # A spreadsheet would run a name that starts like a formula.
        pl.col("vehicle_model").str.strip_chars_start("+- "),
        shift_s=pl.Series([shifts.get(row[0], 0.0) for row in rows], dtype=pl.Float64),
    )
