"""Causality: a window's input must not change when everything from its end on is cut away."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from baton_assets.protocol import resampling
from baton_assets.protocol.audit.validation import Evidence, zero
from baton_assets.protocol.grid import grid_at
from baton_assets.protocol.stretches import find_stretches
from baton_models.loader.statistics import window_statistics
from baton_models.schema.recipe import Recipe
from baton_models.store.grid import as_array, end_rows, points_before

Comparison = tuple[str, float, int, str]
"""A route, a window's end, and how many and which channels differ."""


def compare_cut(
    route_id: str, end_s: float, streams: resampling.Streams, stored: dict[str, pl.DataFrame], recipe: Recipe
) -> Comparison:
    """Hold a window's stored grid rows, and its stored statistics if it has any, against those of the cut recording."""
    points, hz = recipe.window_points, recipe.signals.grid_hz
    cut = {name: rows.head(int(rows["time_s"].search_sorted(end_s, "left"))) for name, rows in streams.items()}
    start_s = find_stretches(cut["vehicle_dynamics"], recipe.signals)[-1].start_s
    before = int(points_before(np.array(start_s), np.array(end_s), hz))
    rebuilt = as_array(grid_at(cut, start_s + np.arange(before - points, before) / hz, recipe))

    (row,) = end_rows(stored["stretches"], np.array([end_s]), recipe)
    pairs = [(rebuilt.T, as_array(stored["grid"].slice(row - points, points)).T)]
    for statistics in stored["statistics"].filter(end_s=end_s).drop("end_s").to_numpy():
        again = window_statistics(rebuilt, np.array([points]), points, hz)
        pairs.append((again.reshape(rebuilt.shape[1], -1), statistics.reshape(rebuilt.shape[1], -1)))
    same = np.all([np.isclose(new, old, 1e-6, 1e-9, equal_nan=True).all(axis=1) for new, old in pairs], axis=0)
    differing = [name for name, alike in zip(stored["grid"].columns, same, strict=True) if not alike]
    return route_id, end_s, len(differing), ", ".join(differing[:5])


def causality(comparisons: Iterable[Comparison]) -> Evidence:
    table = pl.DataFrame(sorted(comparisons), schema=["route_id", "end_s", "differing", "channels"], orient="row")
    summary = f"{len(table)} windows rebuilt"
    return Evidence("causality", table.drop("end_s"), [zero("differing")], summary, judged=bool(len(table)))
