"""Reading a route's grid, and finding windows in it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baton_models.schema.recipe import TOLERANCE_S, Recipe
from baton_models.support.errors import UsageError
from baton_models.support.files import read_table

Order = Literal["c", "fortran"]


def as_array(grid: pl.DataFrame, order: Order = "c") -> NDArray[np.float32]:
    """(points, channels), NaN where null. Windows are cut quickest from rows, and statistics from columns."""
    return grid.cast(pl.Float32).to_numpy(order=order)


def named_columns(names: Sequence[str], values: np.ndarray) -> pl.DataFrame:
    """The inverse: an array's columns as Float32, with null for NaN."""
    if not values.size:
        return pl.DataFrame(schema=dict.fromkeys(names, pl.Float32))
    # One series cut into columns, which is quicker than making hundreds.
    whole = pl.Series(np.asfortranarray(values, np.float32).ravel("F"), nan_to_null=True)
    frame = whole.to_frame().unstack(step=len(values))
    frame.columns = list(names)
    return frame


def read_grid(path: Path, channels: Sequence[str], order: Order = "c") -> NDArray[np.float32]:
    return as_array(read_table(path, list(channels)).select(channels), order)


def points_before(start_s: NDArray[np.float64], end_s: NDArray[np.float64], hz: int) -> NDArray[np.int64]:
    """How many of the points start + k/hz lie before each end."""
    return np.ceil((end_s - start_s - TOLERANCE_S) * hz).astype(np.int64)


def end_rows(stretches: pl.DataFrame, end_s: NDArray[np.float64], recipe: Recipe) -> NDArray[np.int64]:
    """The grid row just after each window: its input is `grid[row - recipe.window_points : row]`."""
    starts = stretches["start_s"].to_numpy()
    stretch = np.maximum(np.searchsorted(starts, end_s, side="right") - 1, 0)
    points = points_before(starts[stretch], end_s, recipe.signals.grid_hz)
    outside = (points < recipe.window_points) | (points > stretches["points"].to_numpy()[stretch])
    if outside.any():
        raise UsageError(f"a window that ends at {end_s[outside][0]} s does not lie within one stretch of its route")
    return stretches["first_point"].to_numpy()[stretch] + points


def covered_rows(grid: np.ndarray, ends: np.ndarray, points: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that lie in any window, each once, and the place among them of each window's first."""
    edges = np.bincount(ends - points, minlength=len(grid) + 1) - np.bincount(ends, minlength=len(grid) + 1)
    covered = np.cumsum(edges[:-1]) > 0
    return grid[covered], np.cumsum(covered)[ends - points] - 1
