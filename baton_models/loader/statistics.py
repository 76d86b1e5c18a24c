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
    out = np.full((len(end_rows), grid.shape[1], len(STATISTICS)), np.nan, np.float32)
    # A read-only view, so that one compiled signature serves every caller.
    columns = np.ascontiguousarray(grid.T).view()
    columns.flags.writeable = False
    _fill(columns, end_rows.astype(np.int64), np.arange(points) / hz, out)
    return out.reshape(len(end_rows), grid.shape[1] * len(STATISTICS))


@numba.njit(cache=True, nogil=True)
def _fill(
    columns: NDArray[np.float32], end_rows: NDArray[np.int64], time_s: NDArray[np.float64], out: NDArray[np.float32]
) -> None:
    points = len(time_s)
    values, times = np.empty(points, np.float32), np.empty(points)
    for channel, column in enumerate(columns):
        for window, end in enumerate(end_rows):
            inside, count = column[end - points : end], 0
            for k in range(points):
                values[k] = inside[k]
                count += inside[k] == inside[k]
            if count == points:
                _describe(values, time_s, count, out[window, channel])
            elif count:
                count = 0
                for k in range(points):
                    if not np.isnan(inside[k]):
                        values[count], times[count] = inside[k], time_s[k]
                        count += 1
                _describe(values, times, count, out[window, channel])


@numba.njit(cache=True, nogil=True, fastmath=True)
def _describe(values: NDArray[np.float32], time_s: NDArray[np.float64], count: int, out: NDArray[np.float32]) -> None:
    """Of the first `count` values, none of them NaN, which lets the loops vectorise."""
    first = low = high = values[0]
    for k in range(count):
        low = values[k] if values[k] < low else low
        high = values[k] if values[k] > high else high
    out[0], out[1], out[2], out[3], out[4], out[5] = first, 0, low, high, first, values[count - 1]
    if count > 1:
        out[6] = 0
    if low < high:
        # Taken about the first value, so that a large mean costs the deviation no precision.
        total = squares = moment = time_total = time_squares = 0.0
        for k in range(count):
            offset = np.float64(values[k]) - np.float64(first)
            total += offset
            squares += offset * offset
            moment += offset * time_s[k]
            time_total += time_s[k]
            time_squares += time_s[k] * time_s[k]
        mean = total / count
        out[0], out[1] = first + mean, np.sqrt(max(squares / count - mean * mean, 0.0))
        out[6] = (moment - mean * time_total) / (time_squares - time_total * time_total / count)
