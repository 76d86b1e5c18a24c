"""Reading the inputs of any windows from a version's folder, route by route, in the order that they were given."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from baton_models.loader.statistics import statistic_names, window_statistics
from baton_models.schema.catalogue import Catalogue
from baton_models.schema.recipe import TOLERANCE_S, Recipe
from baton_models.store.folder import VersionFolder
from baton_models.store.grid import Order, end_rows
from baton_models.store.labels import label_array, require_columns
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.extras import needs_extra
from baton_models.support.files import read_table

if TYPE_CHECKING:
    from baton_models.loader.dataset import WindowDataset


MAX_CONTEXT_S = 600


def safe_channels(catalogue: Catalogue, windows: pl.DataFrame, inputs: str | None) -> list[str]:
    """The channels that every task among the windows allows."""
    require_columns(windows, "window_id", "route_id", "end_s", "task")
    # With no row there is nothing to give away, and only the shape of the result is at stake.
    tasks = windows["task"].unique().to_list() or ["takeover" if "event_s" in windows else "action"]
    allowed = [catalogue.inputs(task, inputs) for task in tasks]
    return [name for name in catalogue.names if all(name in channels for channels in allowed)]


def context_points(recipe: Recipe, context_s: float | None) -> int:
    """How many grid points an input has: a window's own, or those of `context_s` seconds."""
    if context_s is None:
        return recipe.window_points
    if not 1 / recipe.signals.grid_hz <= context_s <= MAX_CONTEXT_S:
        raise UsageError(f"context_s is a time from {1 / recipe.signals.grid_hz:g} to {MAX_CONTEXT_S} s: {context_s!r}")
    return round(context_s * recipe.signals.grid_hz)


def route_file(folder: VersionFolder, table: str, route_id: str) -> Path:
    path = folder.file(table, route_id)
    if not path.is_file():
        raise BatonError(f"{path} is missing: the route is not in this version, or the folder is an incomplete copy")
    return path


def by_route(windows: pl.DataFrame) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each route, the places of its windows among those given, and their ends."""
    grouped = windows.select("route_id", "end_s").with_row_index().group_by("route_id", maintain_order=True).all()
    for route_id, places, end_s in zip(grouped["route_id"], grouped["index"], grouped["end_s"], strict=True):
        yield route_id, places.to_numpy(), end_s.to_numpy()


def route_grid(
    folder: VersionFolder,
    recipe: Recipe,
    route_id: str,
    end_s: np.ndarray,
    channels: Sequence[str],
    order: Order = "c",
    points: int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """A route's grid, and the row before which each window ends.

    With `points`, rows of NaN go before a stretch where needed, so that this many rows before an end never reach
    back across a gap.
    """
    stretches = read_table(route_file(folder, "stretches", route_id))
    grid = folder.read_grid(route_file(folder, "grid", route_id), channels, order)
    ends = end_rows(stretches, end_s, recipe)
    if points <= recipe.window_points:
        return grid, ends
    firsts = stretches["first_point"].to_numpy()
    stretch, padding = np.searchsorted(firsts, ends) - 1, np.zeros(len(firsts), np.int64)
    np.maximum.at(padding, stretch, points - (ends - firsts[stretch]))
    return np.insert(grid, np.repeat(firsts, padding), np.nan, axis=0), ends + np.cumsum(padding)[stretch]


def _fetch_grids(folder: VersionFolder, windows: pl.DataFrame) -> None:
    for table in ("stretches", "grid"):
        folder.fetch(table, windows["route_id"].unique())


def signals(
    folder: VersionFolder,
    recipe: Recipe,
    windows: pl.DataFrame,
    channels: Sequence[str],
    context_s: float | None = None,
) -> np.ndarray:
    points = context_points(recipe, context_s)
    result = np.empty((len(windows), points, len(channels)), np.float32)
    _fetch_grids(folder, windows)
    for route_id, places, end_s in by_route(windows):
        grid, ends = route_grid(folder, recipe, route_id, end_s, channels, points=points)
        for place, end in zip(places.tolist(), ends.tolist(), strict=True):
            result[place] = grid[end - points : end]
    return result


def statistics(
    folder: VersionFolder,
    recipe: Recipe,
    windows: pl.DataFrame,
    channels: Sequence[str],
    context_s: float | None = None,
) -> np.ndarray:
    """The version's own rows where it stores them, and the same computation on the grid for the rest."""
    names, points = statistic_names(channels), context_points(recipe, context_s)
    result = np.empty((len(windows), len(names)), np.float32)

    def fill(route: tuple[str, np.ndarray, np.ndarray]) -> None:
        route_id, places, end_s = route
        known = np.zeros(len(places), bool)
        if points == recipe.window_points and _stores(path := folder.file("statistics", route_id), names):
            stored = read_table(path, ["end_s", *names]).sort("end_s")
            stored_s = np.append(stored["end_s"].to_numpy(), np.inf)
            rows = np.searchsorted(stored_s, end_s - TOLERANCE_S)
            known = stored_s[rows] <= end_s + TOLERANCE_S
            result[places[known]] = stored.drop("end_s").to_numpy()[rows[known]]
        if not known.all():
            grid, ends = route_grid(folder, recipe, route_id, end_s[~known], channels, "fortran", points)
            result[places[~known]] = window_statistics(grid, ends, points, recipe.signals.grid_hz)

    with ThreadPoolExecutor(min(pl.thread_pool_size(), 8)) as pool:
        list(pool.map(fill, by_route(windows)))
    return result


def _stores(path: Path, names: Sequence[str]) -> bool:
    """A release stores only the statistics that every task allows."""
    if not path.is_file():
        return False
    return set(names) <= set(pl.scan_parquet(path, glob=False, hive_partitioning=False).collect_schema())


def dataset(
    folder: VersionFolder,
    recipe: Recipe,
    windows: pl.DataFrame,
    channels: Sequence[str],
    context_s: float | None = None,
) -> "WindowDataset":
    with needs_extra("neural"):
        from baton_models.loader.dataset import WindowDataset
    points = context_points(recipe, context_s)
    _fetch_grids(folder, windows)
    routes = (
        (places, *route_grid(folder, recipe, route_id, end_s, channels, points=points))
        for route_id, places, end_s in by_route(windows)
    )
    return WindowDataset(routes, label_array(windows), points, channels)
