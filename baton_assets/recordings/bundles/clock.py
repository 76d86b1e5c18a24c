"""Where a bundle's time 0 goes. Times are published, so they must tell neither the date nor the time of day."""

import numpy as np

from baton_assets.recordings.bundles.cells import Columns

OWN_START_S = 600
"""The furthest from 0 that a bundle's first vehicle row may lie. A later one may be the time of day."""
_OWN_START_WITHOUT_VIDEO_S = 60
"""A video starts at 0 on its bundle's own clock. Without one, nothing is lost by moving the clock."""
_UNIX_TIME_S = (1e9, 2.0**32)
"""No device has been up so long."""
_STRAY_S = 1
"""Rows that last no longer than this, before the clock jumps, came before it was set."""


def shift_of(time_s: np.ndarray, has_video: bool) -> float:
    """What to take off a bundle's times, given those of its vehicle rows in ascending order."""
    if _is_unix(time_s[len(time_s) // 2]):
        return float(time_s[np.searchsorted(time_s, _UNIX_TIME_S[0])])
    after = min(int(np.searchsorted(time_s, time_s[0] + _STRAY_S, side="right")), len(time_s) - 1)
    is_set_late = time_s[after] - time_s[0] > OWN_START_S and after < len(time_s) / 10
    start_s = float(time_s[after if is_set_late else 0])
    return 0.0 if abs(start_s) <= (OWN_START_S if has_video else _OWN_START_WITHOUT_VIDEO_S) else start_s


def on_clock(columns: Columns, shift_s: float, name: str, notes: list[str]) -> Columns:
    """The rows that are on the vehicle's clock, counted from `shift_s`. The others can't be placed."""
    time_s = columns["time_s"]
    is_kept = _is_unix(time_s) == _is_unix(shift_s)
    if shift_s:
        is_kept &= time_s > shift_s - OWN_START_S
    if not is_kept.all():
        notes.append(f"{name}.csv: {(~is_kept).sum():,} rows on another clock than the vehicle's were left out")
        columns = {name: column[is_kept] for name, column in columns.items()}
    # At the size of Unix time, a double is exact to about a microsecond.
    return columns | {"time_s": np.round(columns["time_s"] - shift_s, 6)} if shift_s else columns


def _is_unix(time_s: np.ndarray | float) -> np.ndarray:
    return np.asarray((time_s >= _UNIX_TIME_S[0]) & (time_s < _UNIX_TIME_S[1]))
