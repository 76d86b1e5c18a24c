"""Averages over events, lined up at the instant of each. They look past an event, so they are no input for a model."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from baton_models.loader.benchmark import Benchmark
from baton_models.loader.inputs import MAX_CONTEXT_S, route_file
from baton_models.schema.recipe import TOLERANCE_S
from baton_models.store.grid import read_grid
from baton_models.store.labels import require_columns
from baton_models.support.errors import UsageError
from baton_models.support.files import read_table


def signals_around(
    bench: Benchmark, events: pl.DataFrame, channels: Sequence[str], before_s: float = 10, after_s: float = 5
) -> pl.DataFrame:
    """`channel`, `offset_s`, `mean`, `std` and `events`, at each grid step around rows of `bench.events()`.

    An event counts at an offset only if its own stretch reaches that far and has a value there.
    """
    require_columns(events, "route_id", "time_s")
    channels = [channels] if isinstance(channels, str) else list(dict.fromkeys(channels))
    if unknown := [name for name in channels if name not in bench.info.catalogue.names]:
        raise UsageError(f"{bench.info.name} has no channel {unknown[0]!r}")
    if not channels or not (0 <= before_s <= MAX_CONTEXT_S and 0 <= after_s <= MAX_CONTEXT_S):
        raise UsageError(f"give at least one channel, and spans from 0 to {MAX_CONTEXT_S} s")
    hz = bench.info.recipe.signals.grid_hz
    steps = np.arange(-round(before_s * hz), round(after_s * hz) + 1)
    count, total, squares = np.zeros((3, len(steps), len(channels)))
    for (route_id,), own in events.group_by("route_id", maintain_order=True):
        stretches = read_table(route_file(bench.folder, "stretches", route_id))
        grid = read_grid(route_file(bench.folder, "grid", route_id), channels)
        time_s = own["time_s"].to_numpy()
        around = stretches[np.maximum(np.searchsorted(stretches["start_s"].to_numpy(), time_s + TOLERANCE_S) - 1, 0)]
        start_s, first, size = (around[name].to_numpy()[:, None] for name in ("start_s", "first_point", "points"))
        points = np.floor((time_s[:, None] - start_s + TOLERANCE_S) * hz).astype(np.int64) + steps
        values = grid[first + points.clip(0, size - 1)].astype(float)
        values[(points < 0) | (points >= size)] = np.nan
        count += (~np.isnan(values)).sum(axis=0)
        total += np.nansum(values, axis=0)
        squares += np.nansum(values**2, axis=0)
    with np.errstate(invalid="ignore"):
        mean = total / count
        std = np.sqrt(np.maximum(squares / count - mean**2, 0))
    columns = {"mean": mean, "std": std, "events": count.astype(np.int64)}
    keys = {"channel": np.repeat(channels, len(steps)), "offset_s": np.tile(steps / hz, len(channels))}
    return pl.DataFrame(keys | {name: values.T.ravel() for name, values in columns.items()}).fill_nan(None)


def scores_before(bench: Benchmark, scored: pl.DataFrame, before_s: float = 10) -> pl.DataFrame:
    """`offset_s`, `mean`, `std` and `events` of `score` before the task's events, from `continuous` windows.

    A window counts towards the next event of its route, at its distance from it rounded up to a window step.
    """
    require_columns(scored, "route_id", "end_s", "event_s", "score")
    step_s, events = bench.info.recipe.windows.step_s, scored.select("route_id", "event_s").drop_nulls().unique()
    windows = scored.select("route_id", "end_s", "score").sort("end_s")
    following = windows.join_asof(
        events.sort("event_s"),
        left_on="end_s",
        right_on="event_s",
        by="route_id",
        strategy="forward",
        tolerance=before_s,
        allow_exact_matches=False,
        check_sortedness=False,
    ).drop_nulls("event_s")
    offset_s = -((pl.col("event_s") - pl.col("end_s") - TOLERANCE_S) / step_s).ceil() * step_s
    summary = {"mean": pl.mean("score"), "std": pl.col("score").std(0), "events": pl.len()}
    return following.group_by(offset_s=offset_s).agg(**summary).sort("offset_s")
