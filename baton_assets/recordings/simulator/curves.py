"""Curves over the simulation's steps. Everything hidden in a drive is one of these, ten values a second."""

import numpy as np
from numpy.typing import ArrayLike

HZ = 10


def step_at(time_s: ArrayLike, steps: int) -> np.ndarray:
    """The step that holds each time, or the nearest one."""
    return np.clip(np.floor(np.asarray(time_s) * HZ + 1e-6), 0, steps - 1).astype(np.int64)


def trailing(curve: np.ndarray, seconds: float) -> np.ndarray:
    """The mean of the last `seconds`, along the first axis."""
    width = max(round(seconds * HZ), 1)
    total = np.cumsum(np.concatenate([np.repeat(curve[:1], width, axis=0), curve]), axis=0, dtype=np.float64)
    return (total[width:] - total[:-width]) / width


def ahead(curve: np.ndarray, seconds: float) -> np.ndarray:
    """The curve as it will be `seconds` later."""
    return curve[np.minimum(np.arange(len(curve)) + round(seconds * HZ), len(curve) - 1)]


def rate_of(curve: np.ndarray) -> np.ndarray:
    return np.gradient(curve) * HZ


def wander(rng: np.random.Generator, steps: int, seconds: float) -> np.ndarray:
    """Smooth noise of about unit size that forgets its past within `seconds`."""
    place = np.arange(steps) / (seconds * HZ)
    knot = place.astype(np.int64)
    share = place - knot
    values = rng.standard_normal(knot[-1] + 2)
    return values[knot] + np.diff(values)[knot] * share * share * (3 - 2 * share)


def arrivals(rng: np.random.Generator, per_minute: np.ndarray) -> np.ndarray:
    """The times of things that happen by chance, at a rate given for each step."""
    return np.flatnonzero(rng.random(len(per_minute)) < per_minute / (60 * HZ)) / HZ


def pulses(steps: int, start_s: ArrayLike, length_s: ArrayLike, height: ArrayLike = 1.0) -> np.ndarray:
    """The sum of square pulses, and exactly zero outside them."""
    start, length, heights = np.broadcast_arrays(np.atleast_1d(start_s), length_s, height)
    edges = step_at(np.concatenate([start, start + length]), steps + 1)
    return np.round(np.cumsum(np.bincount(edges, np.concatenate([heights, -heights]), steps + 1))[:-1], 9) * 1.0


def eased(curve: np.ndarray, seconds: float) -> np.ndarray:
    """Square edges made into smooth ramps, which begin at the edge and last `seconds`."""
    return trailing(trailing(curve, seconds / 2), seconds / 2)
