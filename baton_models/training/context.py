"""Signals before a window's end, over spans other than its own length. None reaches back across a gap."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from baton_models.loader.features import Sequences
from baton_models.loader.inputs import by_route, route_file, route_grid
from baton_models.loader.statistics import window_statistics
from baton_models.store.feature_tables import STEP_S
from baton_models.support.files import read_table
from baton_models.tables import STATISTICS
from baton_models.training.examples import Examples


@dataclass(frozen=True)
class Past:
    """One route's grid, with the run's channels, and its windows."""

    places: np.ndarray
    """Of its windows among the examples."""
    grid: np.ndarray
    ends: np.ndarray
    """The grid row just after each window."""
    firsts: np.ndarray
    """The first grid row of each window's stretch."""
    hz: int

    def statistics(self, span_s: float) -> np.ndarray:
        """(windows, channels, STATISTICS) over the last `span_s` seconds, or as much of them as the stretch holds."""
        points = max(round(span_s * self.hz), 1)
        result = np.empty((len(self.ends), self.grid.shape[1], len(STATISTICS)), np.float32)
        for first in np.unique(self.firsts):
            own = self.firsts == first
            lacking = max(first + points - self.ends[own].min(), 0)
            rows = self.grid[first : self.ends[own].max()]
            rows = np.pad(rows, ((lacking, 0), (0, 0)), constant_values=np.nan) if lacking else rows
            found = window_statistics(rows, self.ends[own] - first + lacking, points, self.hz)
            result[own] = found.reshape(-1, *result.shape[1:])
        return result


def pasts(examples: Examples) -> Iterator[Past]:
    folder, recipe, channels = examples.bench.folder, examples.bench.info.recipe, examples.channels
    for route_id, places, end_s in by_route(examples.windows):
        grid, ends = route_grid(folder, recipe, route_id, end_s, channels)
        firsts = read_table(route_file(folder, "stretches", route_id))["first_point"].to_numpy()
        yield Past(places, grid, ends, firsts[np.searchsorted(firsts, ends) - 1], recipe.signals.grid_hz)


def signal_steps(examples: Examples, context_s: float) -> Sequences:
    """The signals at the features' rate: each step is the mean of the half second that it ends."""
    steps, width = round(context_s / STEP_S), len(examples.channels)
    parts, index = [np.full((1, width), np.nan, np.float32)], np.zeros((len(examples), steps), np.int32)
    start = 1
    for past in pasts(examples):
        points = max(round(STEP_S * past.hz), 1)
        ends = past.ends[:, None] - np.rint(STEP_S * past.hz * np.arange(steps)[::-1]).astype(np.int64)
        within = ends - points >= past.firsts[:, None]
        used = np.unique(ends[within])
        index[past.places] = np.where(within, start + np.searchsorted(used, ends), 0)
        parts.append(window_statistics(past.grid, used, points, past.hz)[:, :: len(STATISTICS)].copy())
        start += len(used)
    return Sequences(np.concatenate(parts), index)
