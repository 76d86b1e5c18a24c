"""Frames sorted by bus and address, so that each message is decoded as arrays."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from baton_assets.recordings.can.frames import BROKEN, Frames

Traffic = dict[tuple[int, int], int]
"""The payload size of each bus and address."""


@dataclass(frozen=True)
class Groups:
    bus: np.ndarray
    """For each group, in rising order of bus, then address."""
    address: np.ndarray
    bounds: np.ndarray
    """Where each group starts in the arrays below, and where the last one ends."""
    time: np.ndarray
    size: np.ndarray
    start: np.ndarray
    """A frame's first word in the payload."""


def grouped(frames: Frames) -> Groups:
    """Broken frames are left out."""
    keys, *rest = _group(frames.time, frames.count, frames.bus, frames.address, frames.size)
    return Groups(keys >> 32, keys & 0xFFFFFFFF, *rest)


def traffic(frames: Frames, first: int) -> Traffic:
    numbers, keys = _number(frames.bus[:first], frames.address[:first], frames.size[:first])
    sizes = np.zeros(len(keys) + 1, np.uint8)
    sizes[numbers] = frames.size[:first]
    return {(key >> 32, key & 0xFFFFFFFF): size for key, size in zip(keys.tolist(), sizes.tolist(), strict=False)}


@njit(cache=True, nogil=True)
def _number(bus: np.ndarray, address: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's group, -1 if it is broken, and each group's key. Standard identifiers need no hashing."""
    standard = np.full(256 * 2048, -1, np.int32)
    extended = {-1: -1}
    numbers, keys, count = np.empty(len(bus), np.int32), np.empty(len(bus), np.int64), 0
    for frame in range(len(bus)):
        key = int(np.int64(bus[frame]) << 32 | np.int64(address[frame]))
        if size[frame] == BROKEN:
            number = -1
        elif address[frame] < 2048:
            place = np.int64(bus[frame]) * 2048 + np.int64(address[frame])
            if standard[place] < 0:
                standard[place] = count
            number = standard[place]
        else:
            number = extended.setdefault(key, count)
        if number == count:
            keys[count] = key
            count += 1
        numbers[frame] = number
    return numbers, keys[:count].copy()


@njit(cache=True, nogil=True)
def _group(
    time: np.ndarray, count: np.ndarray, bus: np.ndarray, address: np.ndarray, size: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    numbers, keys = _number(bus, address, size)
    lengths = np.zeros(len(keys), np.int64)
    for number in numbers:
        if number >= 0:
            lengths[number] += 1
    order = np.argsort(keys)
    bounds, free = np.zeros(len(keys) + 1, np.int64), np.empty(len(keys), np.int64)
    for rank, number in enumerate(order):
        free[number] = bounds[rank]
        bounds[rank + 1] = bounds[rank] + lengths[number]
    times, sizes, starts = (
        np.empty(bounds[-1], np.int64),
        np.empty(bounds[-1], np.uint8),
        np.empty(bounds[-1], np.int32),
    )
    frame = word = 0
    for packet in range(len(time)):
        for _ in range(count[packet]):
            if numbers[frame] >= 0:
                place = free[numbers[frame]]
                free[numbers[frame]] += 1
                times[place], sizes[place], starts[place] = time[packet], size[frame], word
                word += int(np.int64(size[frame]) + 7) >> 3
            frame += 1
    return keys[order], bounds, times, sizes, starts
