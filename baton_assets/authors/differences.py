"""Where an adopted version's labels differ from those that Baton's rules give for the same recordings."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from baton_assets.corpus.revision import Revision
from baton_assets.protocol.relabelling import NEAR_S
from baton_assets.versions.adopted import AdoptedRevision
from baton_models.schema.recipe import TOLERANCE_S
from baton_models.tables import KINDS

COMPARED = {"route_id": pl.String, "what": pl.String, "time_s": pl.Float64, "authors": pl.String, "baton": pl.String}


def compare_route(route: AdoptedRevision) -> pl.DataFrame:
    """A row for each label. Null stands for an event or a second that one side does not have."""
    with route.home.writing():
        pairs = _pairs(replace(route), Revision(route.home, route.pinned, route.recipe)) if route.path.exists() else ()
        rows = [
            pair.with_columns(route_id=pl.lit(route.route_id)).select(*COMPARED).cast(pl.Schema(COMPARED))
            for pair in pairs
        ]
    return pl.concat([pl.DataFrame(schema=COMPARED), *rows])


def differing(compared: pl.DataFrame) -> pl.DataFrame:
    return compared.filter(pl.col("authors").ne_missing(pl.col("baton"))).sort("route_id", "what", "time_s")


def summary(compared: pl.DataFrame) -> pl.DataFrame:
    authors, baton = pl.col("authors"), pl.col("baton")
    counts = {
        "same": authors == baton,
        "differ": authors != baton,
        "only_authors": baton.is_null(),
        "only_baton": authors.is_null(),
    }
    return compared.group_by("what").agg(**{name: holds.sum() for name, holds in counts.items()}).sort("what")


def _pairs(theirs: Revision, own: Revision) -> Iterator[pl.DataFrame]:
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
