"""The vehicle stream of a recording that has only CAN, by running opendbc's own car interface over it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from baton_assets.recordings.can.car import Car
from baton_assets.recordings.can.feeds import CHANNELS, channel_feeds, listening, quiet, read_channels
from baton_assets.recordings.can.frames import BROKEN, Frames
from baton_assets.recordings.rows import MAX_AGE_NS, NANOSECONDS, NO_ROWS, Rows

STEP_NS = NANOSECONDS // 100
"""The interface's filters count on being called at 100 Hz."""

Packet = list[tuple[int, bytes, int]]


class Replay:
    """Takes a route's frames in order. A channel is null while a message that it is computed from is missing."""

    def __init__(self, car: Car) -> None:
        self.car, self.feeds = car, channel_feeds(car)
        self.interface: Any = None
        self.states: list[list[Any]] = []
        """For each channel, the parser's state of each message that feeds it."""
        self.tick: int | None = None
        self.knows_speed = False
        self.refused = 0

    def vehicle_rows(self, frames: Frames) -> Rows:
        """A row at each tick that has new frames, from the frames at or before it."""
        if not len(frames):
            return NO_ROWS
        ticks, starts = np.unique(np.repeat(self._ticks(frames.time), frames.count), return_index=True)
        with quiet():
            rows = [
                self._row(tick, packet) for tick, packet in zip(ticks.tolist(), _packets(frames, starts), strict=True)
            ]
        columns = dict(zip(CHANNELS, np.array(rows, np.float64).T, strict=True))
        self.knows_speed |= not np.isnan(columns["vEgo"]).all()
        return Rows(ticks, columns)

    def _ticks(self, time: np.ndarray) -> np.ndarray:
        last = int(time[0]) - STEP_NS if self.tick is None else self.tick
        # A log's packets came at openpilot's own ticks. Frames with a time each wait for the next tick.
        if len(time) < 2 or np.median(np.diff(time)) < 0.8 * STEP_NS:
            time = last - (last - time) // STEP_NS * STEP_NS
        return np.maximum(time, last + STEP_NS) if time[0] <= last else time

    def _row(self, tick: int, packet: Packet) -> list[float]:
        if self.tick is None or tick - self.tick > MAX_AGE_NS:
            self.interface = listening(self.car)
            parsers = self.interface.can_parsers
            self.states = [[parsers[key].message_states[at] for key, at in self.feeds[name]] for name in CHANNELS]
        self.tick = tick
        try:
            values = read_channels(self.interface.update([(tick, packet)]))
        except (ArithmeticError, LookupError, TypeError, ValueError):  # opendbc trusts a frame's length and its enums.
            self.refused += 1
            return [np.nan] * len(CHANNELS)
        return [
            value if states and all(_is_fresh(state, tick) for state in states) else np.nan
            for value, states in zip(values, self.states, strict=True)
        ]


def _is_fresh(message: Any, tick: int) -> bool:
    """opendbc marks the messages that are sent only on a change with `ignore_alive`."""
    if not message.timestamps:
        return False
    age = tick - message.timestamps[-1]
    return age <= MAX_AGE_NS or age <= message.timeout_threshold or message.ignore_alive


def _packets(frames: Frames, starts: np.ndarray) -> Iterator[Packet]:
    data, words = frames.payload.tobytes(), frames.words
    columns = frames.address, 8 * (np.cumsum(words) - words), frames.size, frames.bus
    for start, end in pairwise([*starts.tolist(), len(frames)]):
        rows = zip(*(column[start:end].tolist() for column in columns), strict=True)
        yield [(address, data[at : at + size], bus) for address, at, size, bus in rows if size != BROKEN]
