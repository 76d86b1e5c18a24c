"""A chunk's CAN frames as signal values. A frame that fails a check is decoded all the same, and flagged."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numba import njit

from baton_assets.recordings import limits, writing
from baton_assets.recordings.can import checksums
from baton_assets.recordings.can.car import Car
from baton_assets.recordings.can.dbc import Message
from baton_assets.recordings.can.frames import Frames
from baton_assets.recordings.can.grouping import Groups, grouped
from baton_assets.recordings.rows import NANOSECONDS
from baton_assets.recordings.source import Remark
from baton_assets.recordings.tables import CAN

_COUNTER_GAP_NS = NANOSECONDS
"""Frames further apart than this, as a qlog's are, say nothing about their counter."""
_NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class Signals:
    table: pa.Table | None = None
    values: int = 0
    counts: dict[str, int] = field(default_factory=dict)


def decode_frames(frames: Frames, car: Car | None, origin: int) -> Signals:
    if car is None:
        return Signals(counts={"CAN frames are undecoded, since opendbc doesn't know the car": len(frames)})
    groups = grouped(frames)
    counts = Counter({"CAN frames were unreadable": len(frames) - len(groups.time)})
    known: list[tuple[int, Message, slice]] = []
    bounds = groups.bounds.tolist()
    for at, (bus, address) in enumerate(zip(groups.bus.tolist(), groups.address.tolist(), strict=True)):
        message = car.message(bus, address)
        if message and message.signals:
            known.append((at, message, slice(bounds[at], bounds[at + 1])))
        else:
            why = "have no signals that Baton keeps" if message else "have no message in their bus's DBC"
            counts[Remark(f"CAN frames {why}")] += bounds[at + 1] - bounds[at]
    if not known:
        return Signals(counts=counts)
    total = sum(len(message.signals) * (span.stop - span.start) for _, message, span in known)
    if total > limits.LOG_VALUES:
        why = f"they hold over the limit of {limits.LOG_VALUES:,} values"
        return Signals(counts={f"CAN frames are undecoded, since {why}": len(frames)})
    values = np.empty(total)
    bad_checksums, bad_counters, used, absent = [], [], 0, 0
    for _, message, span in known:
        block = values[used : used + len(message.signals) * (span.stop - span.start)].reshape(len(message.signals), -1)
        used += block.size
        columns = frames.payload, groups.start[span], groups.size[span]
        absent += _decode(*columns, message.layout, message.scales, message.multiplexer, block)
        bad_checksums.append(_bad_checksums(message, block, *columns))
        bad_counters.append(_bad_counters(message, block, groups.time[span]))
    counts["CAN frames are flagged for a wrong checksum"] = sum(map(len, bad_checksums))
    counts[Remark("CAN frames are flagged for a counter that jumps")] = sum(map(len, bad_counters))
    return Signals(_table(groups, known, values, bad_checksums, bad_counters, origin), used - absent, counts)


def _unscaled(message: Message, block: np.ndarray, signal: int) -> np.ndarray:
    factor, offset = message.scales[signal]
    return block[signal] if (factor, offset) == (1, 0) else np.round((block[signal] - offset) / (factor or 1))


def _bad_checksums(
    message: Message, block: np.ndarray, payload: np.ndarray, start: np.ndarray, size: np.ndarray
) -> np.ndarray:
    bad = _NONE
    for which, (signal, _) in enumerate(message.checksums):
        expected = checksums.expected(message, which, payload, start, size)
        wrong = np.flatnonzero((expected != _unscaled(message, block, signal)) & (expected >= 0))
        bad = np.union1d(bad, wrong) if len(bad) else wrong
    return bad


def _bad_counters(message: Message, block: np.ndarray, time: np.ndarray) -> np.ndarray:
    bad = _NONE
    for signal in message.counters:
        jumps = _jumps(_unscaled(message, block, signal), time, message.layout[signal, 2])
        bad = np.union1d(bad, jumps) if len(bad) else jumps
    return bad


@njit(cache=True, nogil=True)
def _jumps(counter: np.ndarray, time: np.ndarray, bits: int) -> np.ndarray:
    jumps, count = np.empty(len(counter), np.int64), 0
    for frame in range(1, len(counter)):
        step = counter[frame] - counter[frame - 1]
        if (
            not np.isnan(step)
            and (int(step) - 1) & ((1 << bits) - 1)
            and time[frame] - time[frame - 1] < _COUNTER_GAP_NS
        ):
            jumps[count] = frame
            count += 1
    return jumps[:count]


@njit(cache=True, nogil=True)
def _decode(
    payload: np.ndarray,
    start: np.ndarray,
    size: np.ndarray,
    layout: np.ndarray,
    scales: np.ndarray,
    multiplexer: int,
    values: np.ndarray,
) -> int:
    """Fill `values`, a row a signal. Gives the number left NaN: beyond a short frame's end, or multiplexed out."""
    # Each frame's words, in both byte orders and with one to spare, so that a signal is two shifts of two rows.
    width = (max(layout[:, 0].max(), layout[:, 1].max()) >> 6) + 2
    words = np.zeros((2, width, len(start)), np.uint64)
    for frame in range(len(start)):
        for word in range(min(width - 1, (np.int64(size[frame]) + 7) >> 3)):
            words[1, word, frame] = payload[start[frame] + word]
            words[0, width - 2 - word, frame] = _swapped(words[1, word, frame])
    shortest, absent = size.min(), 0
    for signal in range(len(layout)):
        lsb, msb, bits, is_signed, is_little, _ = layout[signal]
        first = lsb if is_little else (width - 1) * 64 - 8 - (lsb & ~7) + (lsb & 7)
        _extract(words[is_little], first, bits, is_signed, scales[signal, 0], scales[signal, 1], values[signal])
        if max(lsb, msb) >> 3 >= shortest:
            for frame in range(len(start)):
                if max(lsb, msb) >> 3 >= size[frame]:
                    values[signal, frame] = np.nan
                    absent += 1
    for signal in range(len(layout) if multiplexer >= 0 else 0):
        if layout[signal, 5] >= 0:
            selected = layout[signal, 5] * scales[multiplexer, 0] + scales[multiplexer, 1]
            for frame in range(len(start)):
                if values[multiplexer, frame] != selected and not np.isnan(values[signal, frame]):
                    values[signal, frame] = np.nan
                    absent += 1
    return absent


@njit(cache=True, nogil=True)
def _swapped(word: np.uint64) -> np.uint64:
    swapped = np.uint64(0)
    for byte in range(8):
        swapped = (swapped << np.uint64(8)) | ((word >> np.uint64(8 * byte)) & np.uint64(0xFF))
    return swapped


@njit(cache=True, nogil=True)
def _extract(
    words: np.ndarray, first: int, bits: int, is_signed: int, factor: float, offset: float, values: np.ndarray
) -> None:
    low, high = words[first >> 6], words[(first >> 6) + 1]
    shift, spare, one = np.uint64(first & 63), np.uint64(64 - bits), np.uint64(1)
    for frame in range(len(values)):
        raised = ((low[frame] >> shift) | ((high[frame] << one) << (np.uint64(63) - shift))) << spare
        raw = float(np.int64(raised) >> np.int64(spare)) if is_signed else float(raised >> spare)
        values[frame] = raw * factor + offset


def _table(
    groups: Groups,
    known: list[tuple[int, Message, slice]],
    values: np.ndarray,
    bad_checksums: list[np.ndarray],
    bad_counters: list[np.ndarray],
    origin: int,
) -> pa.Table:
    rows, messages, spans = (list(column) for column in zip(*known, strict=True))
    frames, signals = np.diff(groups.bounds)[rows], [len(message.signals) for message in messages]
    times = (np.concatenate([groups.time[span] for span in spans]) - origin) / NANOSECONDS
    arrays = [
        writing.numbers(groups.bus[rows], pa.int16()),
        writing.numbers(groups.address[rows], pa.int64()),
        writing.texts([message.name for message in messages]),
        writing.lists(frames, writing.numbers(times, pa.float64())),
        writing.lists(signals, writing.texts([name for message in messages for name in message.signals])),
        writing.lists(signals, writing.lists(np.repeat(frames, signals), writing.numbers(values, pa.float64()))),
        *(
            writing.lists([len(bad) for bad in flagged], writing.numbers(np.concatenate(flagged), pa.int32()))
            for flagged in (bad_checksums, bad_counters)
        ),
    ]
    return pa.Table.from_arrays(arrays, schema=writing.SCHEMAS[CAN.name])
