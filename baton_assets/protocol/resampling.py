"""Reading streams at given instants without looking ahead."""

from collections.abc import Mapping

import numba
import numpy as np
import polars as pl
from numpy.typing import NDArray

from baton_assets.protocol.stretches import Times
from baton_models.schema.recipe import TOLERANCE_S, Signals

Streams = Mapping[str, pl.DataFrame]


def grid_times(stretches: pl.DataFrame, signals: Signals) -> Times:
    spans = stretches.select("start_s", "points").iter_rows()
    return np.concatenate([np.empty(0), *(start + np.arange(points) / signals.grid_hz for start, points in spans)])


def resample(streams: Streams, at: Times, signals: Signals) -> pl.DataFrame:
    """Each channel's last row at or before each of the ascending instants; null if it is too old or absent."""
    columns: list[pl.Series] = []
    for stream in streams.values():
        rows = pl.Series(_fresh_rows(stream["time_s"].to_numpy(writable=True), at, signals.max_age_s))
        columns += stream.drop("time_s").rechunk()[rows.cast(pl.UInt32, strict=False)].get_columns()
    return pl.DataFrame(columns)


@numba.njit(cache=True, nogil=True)
def _fresh_rows(time_s: Times, at: Times, max_age_s: float) -> NDArray[np.int32]:
    rows = np.empty(len(at), np.int32)
    row = -1
    for point in range(len(at)):
        while row + 1 < len(time_s) and time_s[row + 1] <= at[point] + TOLERANCE_S:
            row += 1
        rows[point] = row if row >= 0 and at[point] - time_s[row] <= max_age_s + TOLERANCE_S else -1
    return rows
