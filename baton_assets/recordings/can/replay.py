"""The vehicle stream of a recording that has only CAN, by running opendbc's own car interface over it."""

from collections.abc import Iterator
from itertools import islice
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

    def __init__(self, car: Car, has_packets: bool = False) -> None:
        """`has_packets` is for openpilot's logs, which gather the frames of each of their own ticks."""
        self.has_packets = has_packets
        self.car, self.feeds = car, channel_feeds(car)
        self.known = [
            parser.bus << 32 | at for parser in car.interface().can_parsers.values() for at in parser.dbc.msgs
        ]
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
                self._row(tick, packet)
                for tick, packet in zip(ticks.tolist(), self._packets(frames, starts), strict=True)
            ]
        columns = dict(zip(CHANNELS, np.array(rows, np.float64).T, strict=True))
        self.knows_speed |= not np.isnan(columns["vEgo"]).all()
        return Rows(ticks, columns)

    def _ticks(self, time: np.ndarray) -> np.ndarray:
        last = int(time[0]) - STEP_NS if self.tick is None else self.tick
        if self.tick is None and len(time) > 1:
            self.has_packets &= bool(np.median(np.diff(time[:50])) >= 0.8 * STEP_NS)
        if not self.has_packets:  # Frames with a time each wait for the next tick.
            time = last - (last - time) // STEP_NS * STEP_NS
        return np.maximum(time, last + STEP_NS) if time[0] <= last else time

    def _row(self, tick: int, packet: Packet) -> list[float]:
        missed = 0 if self.tick is None else round((tick - self.tick) / STEP_NS) - 1
        if self.tick is None or tick - self.tick > MAX_AGE_NS:
            self.interface, missed = listening(self.car), 0
            parsers = self.interface.can_parsers
            self.states = [[parsers[key].message_states[at] for key, at in self.feeds[name]] for name in CHANNELS]
        self.tick = tick
        try:
            for _ in range(missed):  # Else a slower bus or clock would inflate the acceleration.
                self._update([])
            values = read_channels(self._update([(tick, packet)]))
        except (ArithmeticError, LookupError, TypeError, ValueError):  # opendbc trusts a frame's length and its enums.
            self.refused += 1
            return [np.nan] * len(CHANNELS)
        return [
            value if states and all(_is_fresh(state, tick) for state in states) else np.nan
            for value, states in zip(values, self.states, strict=True)
        ]

    def _update(self, packets: list[tuple[int, Packet]]) -> Any:
        """The interface's own `update`, without its checks of the bus's health and its dashboard speeds."""
        state, parsers = self.interface.CS, self.interface.can_parsers
        for parser in parsers.values():
            parser.update(packets)
        state.out = state.update(parsers)
        return state.out

    def _packets(self, frames: Frames, starts: np.ndarray) -> Iterator[Packet]:
        """Without the frames that no parser knows."""
        kept = np.flatnonzero(
            np.isin(frames.bus.astype(np.int64) << 32 | frames.address, self.known) & (frames.size != BROKEN)
        )
        data, words = frames.payload.tobytes(), frames.words
        columns = frames.address, 8 * (np.cumsum(words) - words), frames.size, frames.bus
        rows = zip(*(column[kept].tolist() for column in columns), strict=True)
        for count in np.diff(np.searchsorted(kept, starts), append=len(kept)).tolist():
            yield [(address, data[at : at + size], bus) for address, at, size, bus in islice(rows, count)]


def _is_fresh(message: Any, tick: int) -> bool:
    """opendbc marks the messages that are sent only on a change with `ignore_alive`."""
    if not message.timestamps:
        return False
    age = tick - message.timestamps[-1]
    return age <= MAX_AGE_NS or age <= message.timeout_threshold or message.ignore_alive
