"""The audit of one feature of a version: schema, ranges, time stamps, and absence that would give a label away."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import polars as pl

from baton_assets.corpus.feature_store import CLOCK_MARGIN_S
from baton_assets.protocol.audit.coverage import NULL_SHARES, null_shares
from baton_assets.protocol.audit.profile import table_faults
from baton_assets.protocol.audit.validation import Evidence
from baton_models.loader.features import latest_rows
from baton_models.schema.recipe import Recipe
from baton_models.store.feature_tables import STEP_S, feature_of, table
from baton_models.store.folder import VersionFolder
from baton_models.support.files import read_table


def feature_faults(name: str, frame: pl.DataFrame, stretches: pl.DataFrame) -> Iterator[str]:
    """What is wrong with one route's rows."""
    width = getattr(frame.schema.get("values"), "size", 1)
    faults = [f"{column}: {what}" for *_, column, what in table_faults(name, frame, table(name, width))]
    yield from faults
    if faults or frame.is_empty():
        return
    time_s = frame["time_s"].to_numpy()
    if not np.isfinite(time_s).all() or np.any(np.diff(time_s) <= 0):
        yield "time_s: the stamps do not rise"
    elif time_s[0] < stretches[0, "start_s"] - CLOCK_MARGIN_S or time_s[-1] > stretches[-1, "end_s"] + CLOCK_MARGIN_S:
        yield "time_s: the stamps lie outside the route"
    if "values" in frame.columns and np.isinf(frame["values"].to_numpy()).any():
        yield "values: one is infinite"


def null_share(name: str, frame: pl.DataFrame, end_s: np.ndarray, recipe: Recipe) -> np.ndarray:
    """The share of each window's steps at which a model would find the feature missing."""
    if "values" in frame.columns:
        absent = np.isnan(frame["values"].to_numpy()).all(axis=1)
    else:
        # A variant may lack the needed column throughout, as road.gps has no map.
        needed = None if "." in name else feature_of(name).needs
        columns = pl.col(needed) if needed else pl.exclude("time_s")
        absent = frame.select(pl.all_horizontal(columns.is_null())).to_series().to_numpy()
    instants = end_s[:, None] - STEP_S * np.arange(round(recipe.windows.length_s / STEP_S))
    return np.append(absent, True)[latest_rows(frame["time_s"].to_numpy(), instants, recipe.signals.max_age_s)].mean(
        axis=1
    )


def sampled_windows(version: VersionFolder, route_id: str) -> pl.DataFrame:
    columns = ["task", "sampling", "end_s", "label", "event_s"]
    return read_table(version.file("transition_windows", route_id), columns).filter(sampling="sampled")


def absence(version: VersionFolder, name: str, files: Mapping[str, Path]) -> Evidence:
    """Over the routes that have the feature, each with its file."""
    recipe, shares = version.info().recipe, []
    events: Counter[str] = Counter()
    for route_id, file in files.items():
        windows = sampled_windows(version, route_id)
        events.update(task for task, _ in windows.select("task", "event_s").drop_nulls().unique().rows())
        nulls = null_share(name, read_table(file), windows["end_s"].to_numpy(), recipe)
        counts = windows.with_columns(nulls=nulls).group_by("task", "label").agg(pl.len(), pl.sum("nulls"))
        shares += [(name, *row) for row in sorted(counts.rows())]
    return null_shares(pl.DataFrame(shares, NULL_SHARES, orient="row"), events, recipe.audit)
