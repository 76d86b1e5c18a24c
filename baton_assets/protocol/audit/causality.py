"""Causality: a window's input must not change when everything from its end on is cut away.

Two steps could read ahead, so both are done again. Windows are resampled from streams that were cut at their ends,
and recordings are cut short and decoded again.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from baton_assets.protocol import resampling
from baton_assets.protocol.audit.validation import Evidence, one_of
from baton_assets.protocol.grid import grid_at
from baton_assets.protocol.stretches import find_stretches
from baton_models.loader.statistics import window_statistics
from baton_models.schema.recipe import TOLERANCE_S, Recipe
from baton_models.store.grid import as_array, end_rows, points_before
from baton_models.support.wording import counted

RECUT_ROUTES = 8
"""How many recordings are decoded again. A rule that reads ahead shows in most routes of its format."""
Comparison = tuple[str, float, int, str]
"""A route, a window's end, and how many and which channels differ."""


class Recut(NamedTuple):
    """What came of cutting a route's recording and decoding it again."""

    route_id: str
    channels: tuple[str, ...] = ()
    """Those whose rows before the cut differ from the stored ones."""
    skipped: str | None = None
    """Why the recording was not decoded again."""


def changed_channels(whole: resampling.Streams, cut: resampling.Streams, cut_s: float) -> tuple[str, ...]:
    """The channels that have other rows before `cut_s` when the recording ends there."""
    changed: list[str] = []
    for name, rows in whole.items():
        old, new = (one.filter(pl.col("time_s") < cut_s - TOLERANCE_S) for one in (rows, cut.get(name, rows.clear())))
        is_on_time = old["time_s"].equals(new["time_s"])
        changed += [one.name for one in old.drop("time_s") if not (is_on_time and one.equals(new[one.name]))]
    return tuple(changed)


def compare_cut(
    route_id: str, end_s: float, streams: resampling.Streams, stored: dict[str, pl.DataFrame], recipe: Recipe
) -> Comparison:
    """Hold a window's stored grid rows, and its stored statistics if it has any, against those of the cut streams."""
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


def causality(comparisons: Iterable[Comparison], recuts: Iterable[Recut]) -> Evidence:
    rows = [(route_id, "resampling", count, channels) for route_id, _, count, channels in sorted(comparisons)]
    recuts, summary = sorted(recuts), f"{counted(len(rows), 'window')} rebuilt"
    done = [
        (one.route_id, "decoding", len(one.channels), ", ".join(one.channels[:5])) for one in recuts if not one.skipped
    ]
    summary += f"; {len(done)} of {counted(len(recuts), 'recording')} cut and decoded again"
    if skipped := Counter(one.skipped for one in recuts if one.skipped):
        summary += f" ({', '.join(f'{count} {why}' for why, count in sorted(skipped.items()))})"
    table = pl.DataFrame([*rows, *done], schema=["route_id", "step", "differing", "channels"], orient="row")
    return Evidence("causality", table, [one_of("differing", [0])], summary, judged=bool(len(table)))
