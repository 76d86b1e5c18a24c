"""Marks: hashes of a drive's content. Two recordings that share a mark hold the same drive.

The ledger keeps a withdrawn drive out by its marks. So never change or remove a kind of mark: add another.
"""

from collections.abc import Mapping

import numpy as np
import xxhash
from numba import njit

from baton_assets.recordings.can.frames import Frames
from baton_assets.recordings.rows import NANOSECONDS, Rows
from baton_models.schema.channels import STREAMS

Columns = Mapping[str, np.ndarray]

_THINNING = 10
"""A qlog holds every tenth `carState` of its rlog."""
_ROWS = 50
MOTION = ("vEgo", "aEgo", "steeringAngleDeg")
_SAMPLED_ROWS = 32

_PHRASE_ROWS, _PHRASE_TURNS = 24, 8
_REACH_ROWS = {1: 60, _THINNING: 300}
"""How far to each side a landmark's hash is the least, by the number of ways in which the rows can be thinned.

Rows that are already thinned get more landmarks. Those include the ones that the longer reach would give.
"""
_NO_PHRASE = np.iinfo(np.int64).max
_ROUNDING_EDGE = 0.553
"""A value and its rounding to three or more decimals seldom lie on different sides of x.x447 or x.xx447."""


def segment_marks(vehicle: Rows, device: str) -> tuple[str, ...]:
    """For a raw log: a mark for each way in which the segment's rows can be thinned to a qlog's."""
    if len(vehicle) < 2:
        return ()
    steps = np.diff(vehicle.time)
    phases = _phases(steps / NANOSECONDS)
    table = np.stack([vehicle.time, *(np.nan_to_num(column).view(np.int64) for column in vehicle.columns.values())], 1)
    # A real clock's jitter makes five seconds unique, so a copy that was cut short still matches. Made-up drives with
    # a perfect clock may begin alike, and have to agree to the segment's end.
    rows = _ROWS if len(np.unique(steps[:_ROWS] // 100)) > 10 else None
    return tuple(
        _mark(device.encode(), table[phase::phases][:rows].tobytes()) for phase in range(min(phases, len(table)))
    )


def frame_marks(frames: Frames) -> tuple[str, ...]:
    return (_mark(frames.time.tobytes(), frames.address.tobytes(), frames.payload.tobytes()),) if len(frames) else ()


def bundle_mark(tables: Mapping[str, Columns]) -> str:
    """For a whole bundle. It survives rounding and the loss of a minor stream, unless the motion is too plain."""
    vehicle = tables["vehicle_dynamics"]
    rows = np.linspace(0, len(vehicle["time_s"]) - 1, _SAMPLED_ROWS).astype(int)
    # The offset keeps round numbers away from the edges at which rounding could tip either way.
    motion = [
        np.rint(np.nan_to_num(vehicle[name][rows], posinf=0, neginf=0).astype(float) * 100 + 0.137) + 0.0
        for name in MOTION
        if name in vehicle
    ]
    mark = xxhash.xxh3_128()
    if sum(len(np.unique(column)) >= _SAMPLED_ROWS // 3 for column in motion) == len(MOTION):
        mark.update(np.array(motion).tobytes())
        for channel in STREAMS["vehicle_dynamics"]:
            if channel.discrete and channel.name in vehicle:
                mark.update((vehicle[channel.name] > 0).tobytes())
    else:
        for stream in STREAMS:
            for column in tables[stream].values():
                mark.update((column + 0.0).data)  # Without the sign of zero, which a spreadsheet drops.
    return mark.hexdigest()


def motion_marks(time_s: np.ndarray, vehicle: Columns) -> tuple[str, ...]:
    """For any format, clock and cut: the landmarks of the drive's motion, for each way of thinning its rows.

    A phrase is 2.4 s of rounded motion at 10 Hz, and a landmark is the phrase with the least hash within reach. So
    a landmark of a drive is also one of any part that holds it, such as a segment.
    """
    if len(time_s) < _PHRASE_ROWS or not all(name in vehicle for name in MOTION):
        return ()
    speed, acceleration, angle = (np.ascontiguousarray(vehicle[name], np.float32) for name in MOTION)
    phases = _phases(np.diff(time_s[:1000]))
    thinned = (_phrases(speed, acceleration, angle, phase, phases) for phase in range(phases))
    return tuple(f"{mark % 2**64:016x}" for phrases in thinned for mark in _landmarks(phrases, _REACH_ROWS[phases]))


def timed_phrases(time_s: np.ndarray, vehicle: Columns) -> tuple[np.ndarray, np.ndarray]:
    """The hash of every phrase, and when it ends. Two recordings of one drive are laid side by side by these."""
    if len(time_s) < _PHRASE_ROWS:
        return np.empty(0, np.int64), np.empty(0)
    speed, acceleration, angle = (np.ascontiguousarray(vehicle[name], np.float32) for name in MOTION)
    phases, hashes = _phases(np.diff(time_s[:1000])), np.empty(len(time_s), np.int64)
    for phase in range(phases):
        hashes[phase::phases] = _phrases(speed, acceleration, angle, phase, phases)
    return hashes[hashes != _NO_PHRASE], time_s[hashes != _NO_PHRASE]


def _phases(steps_s: np.ndarray) -> int:
    return _THINNING if np.median(steps_s) < 0.02 else 1


def _mark(*parts: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(b"".join(parts))


@njit(cache=True, nogil=True)
def _landmarks(phrases: np.ndarray, reach: int) -> list[int]:
    marks, at = [], 0
    while at < len(phrases):
        ahead, end = at + 1, min(at + reach + 1, len(phrases))
        while ahead < end and phrases[ahead] >= phrases[at]:
            ahead += 1
        if ahead == end and phrases[max(at - reach, 0) : at + 1].min() == phrases[at] != _NO_PHRASE:
            marks.append(phrases[at])
        at = ahead
    return marks


@njit(cache=True, nogil=True)
def _phrases(speed: np.ndarray, acceleration: np.ndarray, angle: np.ndarray, first: int, step: int) -> np.ndarray:
    """The hash of the phrase that ends at each row, if a moving car's noise makes it too varied to come twice."""
    speed, acceleration, angle = speed[first::step], acceleration[first::step], angle[first::step]
    phrases = np.full(len(speed), _NO_PHRASE)
    # Running totals, so that a phrase's is the difference of two.
    hashes, turns = np.zeros(len(speed) + 1, np.int64), np.zeros(len(speed) + 1, np.int64)
    last_row = last_level = last_change = 0
    for row in range(len(speed)):
        level = _rounded(acceleration[row], 100)
        values = (_rounded(speed[row], 10) << 40) + (_rounded(angle[row], 10) << 20) + level
        hashes[row + 1] = hashes[row] + _mixed(_mixed(last_row) + values)
        turns[row + 1] = turns[row] + ((level - last_level) * last_change < 0 and abs(speed[row]) > 1)
        last_row, last_level, last_change = values, level, level - last_level
        start = row + 1 - _PHRASE_ROWS
        if start >= 2 and turns[row + 1] - turns[start] >= _PHRASE_TURNS:
            phrases[row] = hashes[row + 1] - hashes[start]
    return phrases


@njit(cache=True, nogil=True)
def _rounded(value: float, per_unit: int) -> int:
    return int(np.floor(np.float64(value) * per_unit + _ROUNDING_EDGE)) if abs(value) < 1e4 else 0


@njit(cache=True, nogil=True)
def _mixed(value: int) -> int:
    """Each bit of the result depends on every bit given. Products wrap around."""
    for multiplier in (0x2545F4914F6CDD1D, 0x5851F42D4C957F2D):
        value = (value ^ ((value >> 32) & 0xFFFFFFFF)) * multiplier
    return value ^ ((value >> 32) & 0xFFFFFFFF)
