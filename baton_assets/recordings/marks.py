"""Hashes by which two copies of a raw drive know each other, even as a qlog and an rlog, or with segments missing."""

import numpy as np
import xxhash

from baton_assets.recordings.can.frames import Frames
from baton_assets.recordings.rows import NANOSECONDS, Rows

_THINNING = 10
"""A qlog holds every tenth `carState` of its rlog."""
_ROWS = 50


def vehicle_marks(vehicle: Rows, device: str) -> tuple[str, ...]:
    """A mark for each way in which a segment's rows can be thinned to a qlog's."""
    if len(vehicle) < 2:
        return ()
    steps = np.diff(vehicle.time)
    phases = _THINNING if np.median(steps) < NANOSECONDS / 50 else 1
    table = np.stack([vehicle.time, *(np.nan_to_num(column).view(np.int64) for column in vehicle.columns.values())], 1)
    # A real clock's jitter makes five seconds unique, so a copy that was cut short still matches. Made-up drives with
    # a perfect clock may begin alike, and have to agree to the segment's end.
    rows = _ROWS if len(np.unique(steps[:_ROWS] // 100)) > 10 else None
    return tuple(
        _mark(device.encode(), table[phase::phases][:rows].tobytes()) for phase in range(min(phases, len(table)))
    )


def frame_marks(frames: Frames) -> tuple[str, ...]:
    return (_mark(frames.time.tobytes(), frames.address.tobytes(), frames.payload.tobytes()),) if len(frames) else ()


def _mark(*parts: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(b"".join(parts))
