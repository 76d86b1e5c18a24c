"""Checks of a logger's clock. Unlike openpilot's, it may be a wall clock that is set in mid-drive, or a coarse one."""

import numpy as np

from baton_assets.recordings.rows import NANOSECONDS
from baton_assets.recordings.source import RecordingError, SourceFile

COARSEST_NS = 55_000_000
"""A clock that ticks at 20 Hz still passes."""
_JITTER_NS = NANOSECONDS // 10
"""Loggers write frames some milliseconds out of order. That is no step of the clock."""
_LEAP_NS = 3600 * NANOSECONDS
_GAP_NS = 10 * NANOSECONDS
STEPS_NOTE = "steps of the clock were each replaced by a gap of 10 s"
_MOST_STEPS = 20
LATEST_S = 4e9


def nanoseconds(seconds: np.ndarray) -> np.ndarray:
    """Rounded to microseconds, which is all that a float holds of a Unix time. -1 where no clock gives the value."""
    is_time = (seconds >= 0) & (seconds < LATEST_S)
    return np.where(is_time, np.rint(np.where(is_time, seconds, 0) * 1e6).astype(np.int64) * 1000, -1)


class Steps:
    """Takes a file's times in the order written. Where the clock was set, it keeps that order and leaves a gap.

    How much time passed at a step is unknown, and no event or window crosses a gap.
    """

    def __init__(self, file: SourceFile) -> None:
        self.file, self.count, self._offset = file, 0, 0
        self._last: int | None = None
        self._last_on: dict[int, int] = {}

    def mended(self, time: np.ndarray, channel: np.ndarray) -> np.ndarray:
        if not len(time):
            return time
        change = np.diff(time, prepend=time[0] if self._last is None else self._last)
        # A logger may write each channel's frames in blocks, so only a channel that goes back on itself shows a step.
        goes_back = np.zeros(len(time), bool)
        for number in np.flatnonzero(np.bincount(channel)).tolist():
            own = time[rows := channel == number]
            goes_back[rows] = np.diff(own, prepend=self._last_on.get(number, own[0])) < -_JITTER_NS
            self._last_on[number] = int(own[-1])
        is_step = (goes_back & (change < -_JITTER_NS)) | (np.abs(change) > _LEAP_NS)
        self.count += int(is_step.sum())
        if self.count > _MOST_STEPS:
            cause = f"its clock steps back or leaps over {_MOST_STEPS} times, so its rows can't be placed in time"
            raise RecordingError(f"{self.file.label}: {cause}")
        offsets = self._offset + np.cumsum(np.where(is_step, _GAP_NS - change, 0))
        self._last, self._offset = int(time[-1]), int(offsets[-1])
        return time + offsets


def in_coarse_ticks(time: np.ndarray, key: np.ndarray, repeats: int) -> np.ndarray:
    """Which of these ordered rows were timed by a clock that ticks too slowly.

    A tick is the rows that share one time. It is coarse if it lies over COARSEST_NS from the tick before or after it,
    and holds some key, such as a message's address, `repeats` times.
    """
    starts = np.flatnonzero(np.diff(time, prepend=time[:1] - 1))
    is_long = np.diff(time[starts]) > COARSEST_NS
    tick = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(time)))
    suspects = (np.append(is_long, False) | np.append(False, is_long))[tick]
    pairs, counts = np.unique(tick[suspects] << 40 | key[suspects], return_counts=True)
    return np.isin(tick, pairs[counts >= repeats] >> 40)


def too_coarse(file: SourceFile, time: np.ndarray) -> RecordingError:
    step_s = np.median(np.diff(np.unique(time))) / NANOSECONDS if time.min() < time.max() else 0
    cause = f"its times come in steps of {step_s:.3g} s" if step_s else "all its rows have one time"
    return RecordingError(f"{file.label}: its clock is too coarse to give labels: {cause}")
