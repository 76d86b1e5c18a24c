"""Window statistics, per channel and ignoring nulls."""

from collections.abc import Sequence

import numba
import numpy as np
from numpy.typing import NDArray

from baton_models.tables import STATISTICS


def statistic_names(channels: Sequence[str]) -> list[str]:
    return [f"{channel}_{statistic}" for channel in channels for statistic in STATISTICS]


def window_statistics(
    grid: NDArray[np.float32], end_rows: NDArray[np.int64], points: int, hz: int
) -> NDArray[np.float32]:
    """(windows, statistic_names) over the `points` grid rows before each end row. NaN where undefined."""
    if len(end_rows) and not (points <= end_rows.min() and end_rows.max() <= len(grid)):
        raise IndexError("a window reaches outside the grid")
    out = np.full((grid.shape[1], len(STATISTICS), len(end_rows)), np.nan, np.float32)
    # A read-only view, so that one compiled signature serves every caller.
    columns = np.ascontiguousarray(grid.T, np.float32).view()
    columns.flags.writeable = False
    _fill(columns, (end_rows - points).astype(np.uint64), np.arange(points) / hz, out)
    return out.reshape(grid.shape[1] * len(STATISTICS), len(end_rows)).T


@numba.njit(cache=True, nogil=True)
def _fill(
    columns: NDArray[np.float32], starts: NDArray[np.uint64], time_s: NDArray[np.float64], out: NDArray[np.float32]
) -> None:
    """Indices are unsigned, since a check for negative ones would keep the loops from vectorising."""
    zero, points = np.uint64(0), np.uint64(len(time_s))
    known, times, whole = np.empty(points, np.float32), np.empty(points), _spread(time_s, points)
    known_bits = known.view(np.int32)
    for channel in range(len(columns)):
        column = columns[channel]
        bits = column.view(np.int32)
        for window, start in enumerate(starts):
            least, most = _extremes(bits, start, points)
            if least <= most:
                found = _describe(column, start, points, time_s, whole, least, most)
            elif np.isnan(least) and np.isnan(most) and np.signbit(least) == np.signbit(most):
                continue  # nothing but NaN
            else:
                count = zero
                for k in range(points):
                    known[count], times[count] = column[start + k], time_s[k]
                    count += np.uint64(not np.isnan(column[start + k]))
                if not count:
                    continue
                least, most = _extremes(known_bits, zero, count)
                found = _describe(known, zero, count, times, _spread(times, count), least, most)
            for place, value in enumerate(found):
                out[channel, place, window] = value


@numba.njit(cache=True, nogil=True)
def _ordered(bits: np.int32) -> np.int32:
    """A float's bits as an integer that sorts as the float does, and back."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@numba.njit(cache=True, nogil=True)
def _extremes(bits: NDArray[np.int32], start: np.uint64, count: np.uint64) -> tuple[np.float32, np.float32]:
    """The least and the greatest float. Numba vectorises this for integers only.

    A NaN sorts beyond the infinity of its sign, so it comes out as one of the two.
    """
    least = most = _ordered(bits[start])
    for k in range(count):
        key = _ordered(bits[start + k])
        least, most = min(least, key), max(most, key)
    return np.int32(_ordered(least)).view(np.float32), np.int32(_ordered(most)).view(np.float32)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _spread(time_s: NDArray[np.float64], count: np.uint64) -> tuple[float, float]:
    """The sum of the first `count` times, and of their squared distances from their mean."""
    total = squares = 0.0
    for k in range(count):
        total += time_s[k]
        squares += time_s[k] * time_s[k]
    return total, squares - total * total / count


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"})
def _describe(
    values: NDArray[np.float32],
    start: np.uint64,
    count: np.uint64,
    time_s: NDArray[np.float64],
    spread: tuple[float, float],
    least: np.float32,
    most: np.float32,
) -> tuple[float, ...]:
    """The STATISTICS of `count` values, none of them NaN."""
    first, last = np.float64(values[start]), np.float64(values[start + count - np.uint64(1)])
    total = squares = moment = 0.0
    if least < most:
        for k in range(count):
            # Taken about the first value, so that a large mean costs the deviation no precision.
            offset = values[start + k] - first
            total += offset
            squares += offset * offset
            moment += offset * time_s[k]
    mean = total / count
    slope = (moment - mean * spread[0]) / spread[1] if count > 1 else np.nan
    deviation = np.sqrt(max(squares / count - mean * mean, 0.0))
    return first + mean, deviation, np.float64(least), np.float64(most), first, last, slope
