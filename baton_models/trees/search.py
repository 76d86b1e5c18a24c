"""Choosing the trees' settings on a grid: by trying every point, or a few settings at a time."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

Point = dict[str, Any]
Grid = Mapping[str, Sequence[Any]]
"""Each setting's values, from the one that gives the simplest or quickest trees."""
Losses = Callable[[list[Point]], list[float]]
"""Fits the points, side by side, and gives their val losses."""

TOLERANCE = 0.005
"""A smaller share of the val loss is luck, so the simpler or quicker point stays."""


def points(grid: Grid) -> list[Point]:
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def exhaustive(grid: Grid, losses: Losses) -> Point:
    """The point with the least val loss."""
    every = points(grid)[::-1]  # The slowest first, so that no core waits long at the end.
    return min(zip(losses(every), every, strict=True), key=lambda pair: pair[0])[1]


def stepwise(grid: Grid, losses: Losses) -> Point:
    """Choose the grid's first two settings together, since they interact, and then each other one by itself."""
    names, here = list(grid), points(grid)[0]
    tried: list[tuple[Point, float]] = []
    for step in (names[:2], *([name] for name in names[2:])):
        new = [
            point for part in points({name: grid[name] for name in step}) if (point := here | part) != here or not tried
        ]
        tried = [(point, loss) for point, loss in tried if point == here] + list(zip(new, losses(new), strict=True))
        least = min(loss for _, loss in tried)
        here = next(point for point, loss in tried if loss * (1 - TOLERANCE) <= least)
    return here


SEARCHES = {"shared": exhaustive, "grid": exhaustive, "stepwise": stepwise}
"""With `grid` each seed searches for itself, as the protocol says. The others are made once for all seeds."""
