"""Choosing the trees' settings on a grid: by trying every point, or one setting at a time."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

Point = dict[str, Any]
Grid = Mapping[str, Sequence[Any]]
"""Each setting's values, from the one that gives the simplest or quickest trees."""
Losses = Callable[[list[Point]], list[float]]
"""Fits the points, side by side, and gives their val losses."""

TOLERANCE = 0.005
"""A smaller share of the val loss is luck: another seed moves it as much."""


def points(grid: Grid) -> list[Point]:
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def exhaustive(grid: Grid, losses: Losses) -> Point:
    """The point with the least val loss."""
    every = points(grid)[::-1]  # The slowest first, so that no core waits long at the end.
    return min(zip(losses(every), every, strict=True), key=lambda pair: pair[0])[1]


def stepwise(grid: Grid, losses: Losses) -> Point:
    """From the middle of the grid, try all values of one setting after another, and keep the best of each."""
    here = {name: values[(len(values) - 1) // 2] for name, values in grid.items()}
    loss_here = None
    for name, values in grid.items():
        found = {} if loss_here is None else {here[name]: loss_here}
        new = [value for value in values if value not in found]
        found.update(zip(new, losses([here | {name: value} for value in new]), strict=True))
        here[name] = next(value for value in values if found[value] * (1 - TOLERANCE) <= min(found.values()))
        loss_here = found[here[name]]
    return here


SEARCHES = {"stepwise": stepwise, "grid": exhaustive}
