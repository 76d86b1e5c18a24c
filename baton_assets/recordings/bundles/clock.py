"""A bundle keeps its own clock, unless that is Unix time: every `time_s` would then give the drive's date away."""

import numpy as np

from baton_assets.recordings.bundles.columns import Columns

_UNIX_TIME_S = (1e9, 2.0**32)
"""No device has been up so long."""


def shift_of(time_s: np.ndarray) -> float:
    """Where time 0 goes, from the vehicle rows' ascending times: to the first row if most are on Unix time."""
    is_unix = _UNIX_TIME_S[0] <= time_s[len(time_s) // 2] < _UNIX_TIME_S[1]
    return float(time_s[np.searchsorted(time_s, _UNIX_TIME_S[0])]) if is_unix else 0.0


def on_clock(columns: Columns, shift_s: float, name: str, notes: list[str]) -> Columns:
    """The rows that are on the vehicle's kind of clock, counted from `shift_s`. The others can't be placed."""
    time_s = columns["time_s"]
    first, last = np.searchsorted(time_s, _UNIX_TIME_S)
    is_kept = np.full(len(time_s), not shift_s)
    is_kept[first:last] = bool(shift_s)
    if not is_kept.all():
        notes.append(f"{name}.csv: {(~is_kept).sum():,} rows on another clock than the vehicle's were left out")
        columns = {name: column[is_kept] for name, column in columns.items()}
    # At that size a double is exact to about a microsecond.
    return columns | {"time_s": np.round(columns["time_s"] - shift_s, 6)} if shift_s else columns
