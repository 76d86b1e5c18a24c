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
    # Read-only views, so that one compiled signature serves every caller.
    grid, end_rows = np.ascontiguousarray(grid).view(), end_rows.astype(np.int64)
    grid.flags.writeable = False
    _fill(grid, end_rows, points, float(hz), out)
    return out.reshape(len(end_rows), grid.shape[1] * len(STATISTICS))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _fill(
    grid: NDArray[np.float32], end_rows: NDArray[np.int64], points: int, hz: float, out: NDArray[np.float32]
) -> None:
    width = grid.shape[1]
    first, low, high = np.empty(width, np.float32), np.empty(width, np.float32), np.empty(width, np.float32)
    total, squares, moment = np.empty(width), np.empty(width), np.empty(width)
    missing = np.empty(width, np.int32)
    for window in range(len(end_rows)):
        rows = grid[end_rows[window] - points : end_rows[window]]
        for c in range(width):
            k = 0
            while k < points - 1 and np.isnan(rows[k, c]):
                k += 1
            first[c] = low[c] = high[c] = rows[k, c]
            total[c] = squares[c] = moment[c] = 0.0
            missing[c] = 0
        # Sums are taken about the first value, so a constant channel has exactly no deviation and no slope, and a
        # null can stand in as that value. These inner loops have no branch, so they vectorise.
        for k in range(points):
            row = rows[k]
            for c in range(width):
                value = row[c]
                missing[c] += value != value
                low[c] = value if value < low[c] else low[c]
                high[c] = value if value > high[c] else high[c]
            for c in range(width):
                offset = np.float64(row[c]) - np.float64(first[c])
                offset = offset if offset == offset else 0.0
                total[c] += offset
                squares[c] += offset * offset
                moment[c] += offset * k
        for c in range(width):
            count = points - missing[c]
            if count == 0:
                continue
            last, k_total, k_squares = (
                points - 1,
                points * (points - 1) / 2,
                (points - 1) * points * (2 * points - 1) / 6,
            )
            if missing[c]:
                for k in range(points):
                    if np.isnan(rows[k, c]):
                        k_total -= k
                        k_squares -= k * k
                    else:
                        last = k
            mean = total[c] / count
            result = out[window, c]
            result[0] = first[c] + mean
            result[1] = np.sqrt(max(squares[c] / count - mean * mean, 0.0))
            result[2], result[3], result[4], result[5] = low[c], high[c], first[c], rows[last, c]
            if count > 1:
                result[6] = hz * (moment[c] - mean * k_total) / (k_squares - k_total * k_total / count)
