"""The grid: every channel of a recipe at given instants, with no look ahead."""

from pathlib import Path

import numpy as np
import polars as pl

from baton_assets.protocol.resampling import Streams, resample
from baton_assets.protocol.stretches import Times
from baton_models.schema import formulas
from baton_models.schema.catalogue import catalogue_of
from baton_models.schema.recipe import Recipe
from baton_models.tables import tables_of

_FIRST_ECHO_BUS = 128
"""From this bus on, frames are what the device itself sent."""


def can_streams(decoded: Path, recipe: Recipe) -> dict[str, pl.DataFrame]:
    """The CAN signals that the recipe names, from a decoded route's folder. Each is a stream `MESSAGE.SIGNAL@BUS`."""
    wanted = {tuple(signal.split(".")) for own in recipe.channels.values() for signal in own.can}
    if not wanted:
        return {}
    can = pl.scan_parquet(decoded / "can.parquet", glob=False, hive_partitioning=False)
    can = can.filter(pl.col("message").is_in([message for message, _ in wanted]), pl.col("bus") < _FIRST_ECHO_BUS)
    rows = can.select("bus", "message", "times", "bad_checksums", "signals", "values").explode("signals", "values")
    streams = {}
    for (bus, message, signal), segments in rows.collect().group_by("bus", "message", "signals"):
        if (message, signal) in wanted:
            name = f"{message}.{signal}@{bus:03}"
            parts = zip(segments["times"], segments["values"], segments["bad_checksums"], strict=True)
            frames = [{"time_s": np.delete(times, bad), name: np.delete(values, bad)} for times, values, bad in parts]
            streams[name] = pl.concat(map(pl.DataFrame, frames)).drop_nans().sort("time_s", maintain_order=True)
    return streams


def grid_at(streams: Streams, at: Times, recipe: Recipe) -> pl.DataFrame:
    """A row for each of the ascending instants. `streams` are the route's own and its `can_streams`."""
    catalogue = catalogue_of(recipe)
    declared, grid = tables_of(catalogue)["grid"], resample(streams, at, recipe.signals)
    # A route that was decoded before a channel was declared has no column for it.
    grid = grid.with_columns(
        pl.lit(None, kind).alias(name) for name, kind in declared.schema.items() if name not in grid
    )
    for name in (name for name in catalogue.names if name in recipe.channels):
        own = recipe.channels[name]
        if own.sql is not None:
            formula, inputs = formulas.parse(own.sql, catalogue.names)
            grid = grid.with_columns(grid.select(inputs).cast(pl.Float64).select(formula.alias(name)))
        # Chosen instant by instant, so that a signal which appears later changes no earlier row.
        elif sources := [one for signal in own.can for one in sorted(streams) if one.startswith(f"{signal}@")]:
            value = pl.coalesce(sources).cast(pl.Float32)
            grid = grid.with_columns(pl.when(value.is_finite()).then(value).alias(name))
    return declared.conform(grid)
