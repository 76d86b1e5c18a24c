"""Where an adopted version's labels differ from those that Baton's rules give for the same recordings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.home.folder import Home
from baton_assets.home.guard import guard_of
from baton_assets.home.versions import read_plan
from baton_assets.protocol.relabelling import NEAR_S
from baton_assets.support.pool import spread
from baton_assets.versions.adopted import AdoptedRoute, adopted_routes
from baton_models.schema.recipe import TOLERANCE_S
from baton_models.store.folder import VersionFolder
from baton_models.support.files import write_text
from baton_models.tables import KINDS

COMPARED = {"route_id": pl.String, "what": pl.String, "time_s": pl.Float64, "authors": pl.String, "baton": pl.String}


_FURTHEST_S = 120
"""The largest shift between two clocks that is looked for."""
LEAST_AGREEMENT = 0.8
"""A route is doubtful if a smaller share of its seconds has the same action."""


@dataclass(frozen=True)
class Comparison:
    counts: pl.DataFrame
    """Per kind of label, how many are the same, differ, or are on one side only."""
    doubtful: pl.DataFrame
    """The rows of routes.csv whose clock seems shifted, or whose actions agree too seldom."""
    differences: int
    folder: Path
    """It holds routes.csv, with a row for each route, and differences.csv, with one for each label that differs."""


def compare_labels(home: Home, name: str) -> Comparison:
    """Hold an adopted version's labels against Baton's own, and write the result to its `runs/adoption/`."""
    guard, plan = guard_of(VersionFolder(home.versions / name)), read_plan(home, name)
    routes = spread(_compare_route, adopted_routes(home, plan) if plan else [], "compare", on="here")
    compared = pl.concat([pl.DataFrame(schema=COMPARED), *routes])
    differing = compared.filter(pl.col("authors").ne_missing(pl.col("baton"))).sort("route_id", "what", "time_s")
    by_route, folder = _by_route(compared), home.versions / name / "runs" / "adoption"
    with guard():
        write_text(folder / "differences.csv", differing.write_csv())
        write_text(folder / "routes.csv", by_route.write_csv())
    doubtful = by_route.filter((pl.col("shift_s") != 0) | (pl.col("same_actions") < LEAST_AGREEMENT))
    return Comparison(_counts(compared), doubtful, len(differing), folder)


def _compare_route(route: AdoptedRoute) -> pl.DataFrame:
    """A row for each label. Null stands for an event or a second that one side does not have."""
    with route.home.writing():
        pairs = (
            _pairs(replace(route), DecodedRoute(route.home, route.pinned, route.recipe)) if route.path.exists() else ()
        )
        rows = [
            pair.with_columns(route_id=pl.lit(route.route_id)).select(*COMPARED).cast(pl.Schema(COMPARED))
            for pair in pairs
        ]
    return pl.concat([pl.DataFrame(schema=COMPARED), *rows])


def _by_route(compared: pl.DataFrame) -> pl.DataFrame:
    """The least agreement first. `shift_s` is how far their clock seems to be ahead of the bundle's."""
    authors, baton, what = pl.col("authors"), pl.col("baton"), pl.col("what")
    is_event = what.str.starts_with("events")
    counts = compared.group_by("route_id").agg(
        their_events=authors.filter(is_event).count(),
        baton_events=baton.filter(is_event).count(),
        same_events=(authors == baton).filter(is_event).sum(),
        same_actions=(authors == baton).filter(what == "seconds: action").mean().round(3),
    )
    events = compared.filter(is_event)
    shifts = [(route_id, _shift(rows)) for (route_id,), rows in events.partition_by("route_id", as_dict=True).items()]
    shifted = pl.DataFrame(shifts, {"route_id": pl.String, "shift_s": pl.Float64}, orient="row")
    return counts.join(shifted, "route_id", "left").sort("same_actions", "route_id", nulls_last=True)


def _shift(events: pl.DataFrame) -> float | None:
    """The one offset that pairs off most events, if that is at least two and half of theirs. None if none does."""
    theirs, own = (events.drop_nulls(side).select("what", "time_s") for side in ("authors", "baton"))
    offsets = theirs.join(own, "what").select(pl.col("time_s") - pl.col("time_s_right")).to_series().sort().to_numpy()
    offsets = np.append(0.0, offsets[np.abs(offsets) <= _FURTHEST_S])
    pairs = np.searchsorted(offsets[1:], offsets + NEAR_S, "right") - np.searchsorted(offsets[1:], offsets - NEAR_S)
    best = pairs.argmax()
    return round(float(offsets[best]), 1) + 0.0 if pairs[best] >= max(2 if best else 1, len(theirs) / 2) else None


def _counts(compared: pl.DataFrame) -> pl.DataFrame:
    authors, baton = pl.col("authors"), pl.col("baton")
    counts = {
        "same": authors == baton,
        "differ": authors != baton,
        "only_authors": baton.is_null(),
        "only_baton": authors.is_null(),
    }
    return compared.group_by("what").agg(**{name: holds.sum() for name, holds in counts.items()}).sort("what")


def _pairs(theirs: DecodedRoute, own: DecodedRoute) -> Iterator[pl.DataFrame]:
    for kind in KINDS:
        events = [route.table("events").filter(kind=kind).select("time_s", label="kind") for route in (theirs, own)]
        yield _matched(f"events: {kind}", NEAR_S, *events)
    seconds = [route.table("actions").select("time_s", label="action") for route in (theirs, own)]
    yield _matched("seconds: action", 0.5 + TOLERANCE_S, *seconds)
    windows = [route.table("action_windows").select(time_s="end_s", label="label") for route in (theirs, own)]
    yield _matched("windows: action", own.recipe.windows.step_s / 2 + TOLERANCE_S, *windows)
    for kind in KINDS:
        # Negatives are drawn at random, so it is their windows that get Baton's label.
        sampled = theirs.table("transition_windows").filter(task=kind, sampling="sampled").sort("end_s")
        following = own.table("events").filter(kind=kind).select(next_s=pl.col("time_s") - 2 * TOLERANCE_S)
        joined = sampled.join_asof(following, left_on="end_s", right_on="next_s", strategy="forward")
        # Their times are rounded, and an event's first positive lies right at the horizon.
        reach_s = pl.col("end_s") + pl.col("horizon_s") + NEAR_S * pl.col("label")
        within = (pl.col("next_s") <= reach_s).fill_null(False).cast(pl.Int8)
        what = pl.format(f"windows: {kind}, h = {{}} s", pl.col("horizon_s").cast(pl.String).str.strip_suffix(".0"))
        yield joined.select(what=what, time_s="end_s", authors="label", baton=within)


def _matched(what: str, near_s: float, theirs: pl.DataFrame, own: pl.DataFrame) -> pl.DataFrame:
    theirs, own = theirs.rename({"label": "authors"}), own.rename({"label": "baton"})
    paired = theirs.join_asof(own, on="time_s", strategy="nearest", tolerance=near_s)
    unpaired = own.join_asof(theirs, on="time_s", strategy="nearest", tolerance=near_s).filter(
        pl.col("authors").is_null()
    )
    return pl.concat([paired, unpaired], how="diagonal").with_columns(what=pl.lit(what))
