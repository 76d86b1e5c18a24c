"""Choosing the trees' settings on a grid: by trying every point, or by a few steps from the cheapest."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

Point = dict[str, Any]
Grid = Mapping[str, Sequence[Any]]
"""Each setting's values, from the one that is quickest to fit to the slowest."""
Losses = Callable[[list[Point]], list[float]]
"""Fits the points, side by side, and gives their val losses."""

TOLERANCE = 0.003
"""A smaller share of the val loss is luck: another seed moves it as much."""


def points(grid: Grid) -> list[Point]:
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def exhaustive(grid: Grid, losses: Losses) -> Point:
    """The point with the least val loss."""
    every = points(grid)[::-1]  # The slowest first, so that no core waits long at the end.
    return min(zip(losses(every), every, strict=True), key=lambda pair: pair[0])[1]


def stepwise(grid: Grid, losses: Losses) -> Point:
    """From the quickest point, try the next value of each setting. Take the steps that help, and go on along those."""
    tried: dict[tuple[int, ...], float] = {}

    def point(place: tuple[int, ...]) -> Point:
        return {name: values[index] for (name, values), index in zip(grid.items(), place, strict=True)}

    def moved(place: tuple[int, ...], *axes: int) -> tuple[int, ...]:
        return tuple(index + (axis in axes) for axis, index in enumerate(place))

    sizes = [len(values) for values in grid.values()]
    here, axes = (0,) * len(grid), list(range(len(grid)))
    while True:
        steps = {axis: moved(here, axis) for axis in axes if here[axis] + 1 < sizes[axis]}
        new = [place for place in (here, *steps.values()) if place not in tried]
        tried.update(zip(new, losses([point(place) for place in new]), strict=True))
        axes = [axis for axis, place in steps.items() if tried[place] < tried[here] * (1 - TOLERANCE)]
        if not axes:
            return point(next(place for place, loss in tried.items() if loss * (1 - TOLERANCE) <= min(tried.values())))
        here = moved(here, *axes)


SEARCHES = {"stepwise": stepwise, "grid": exhaustive}
