"""opendbc's checksums for many frames at once, with no make's rule written out here.

Sums and CRCs share a property: each nibble of the payload adds its own term, by addition or by exclusive or. So a
table of those terms, asked of opendbc's function and then tested against it, gives the checksum of any payload.
"""

import random
from functools import lru_cache
from typing import Any

import numpy as np
from numba import njit

from baton_assets.recordings.can.dbc import Message

_TRIALS = 48
_WORTH_A_TABLE = 32
"""Fewer frames than this, as in a qlog, are cheaper to ask about one by one."""


def expected(message: Message, which: int, payload: np.ndarray, start: np.ndarray, size: np.ndarray) -> np.ndarray:
    """What the message's checksum should be in each frame; -1 where opendbc can't say."""
    data = payload.view(np.uint8)
    terms = _terms(message, which, int(size[0])) if len(size) >= _WORTH_A_TABLE else None
    checksums = np.empty(len(size), np.int64) if terms is None else _combine(*terms, data, start, size)
    signal = message.checksums[which][1]
    for frame in range(len(size)) if terms is None else np.flatnonzero(size != size[0]):
        first = 8 * int(start[frame])
        checksums[frame] = _ask(message, signal, data[first : first + int(size[frame])].tobytes())
    return checksums


def _ask(message: Message, signal: Any, payload: bytes) -> int:
    try:
        return signal.calc_checksum(message.address, signal, bytearray(payload))
    except (IndexError, KeyError, ValueError, TypeError):  # A frame too short for the rule, or an address it lacks.
        return -1


@lru_cache(maxsize=1024)
def _terms(message: Message, which: int, size: int) -> tuple[np.ndarray, int, bool, int] | None:
    """The term of each byte's value at each place, the checksum of zeros, whether they add, and the result's mask."""
    signal = message.checksums[which][1]
    if not 0 < signal.size <= 32 or not size:
        return None
    of_zeros = _ask(message, signal, bytes(size))
    nibbles = np.array(
        [
            [
                _ask(message, signal, bytes(place) + bytes([value << shift]) + bytes(size - place - 1))
                for value in range(16)
            ]
            for place in range(size)
            for shift in (4, 0)
        ]
    ).reshape(size, 2, 16)
    high, low = nibbles[:, 0, :, None], nibbles[:, 1, None, :]
    trials = np.frombuffer(random.Random(0).randbytes(_TRIALS * 64), np.uint8).copy()
    answers = [_ask(message, signal, trial[:size].tobytes()) for trial in trials.reshape(_TRIALS, 64)]
    for adds, table in ((True, high + low - 2 * of_zeros), (False, high ^ low)):
        terms = table.reshape(size, 256), of_zeros, adds, (1 << signal.size) - 1
        starts, sizes = np.arange(0, 8 * _TRIALS, 8, dtype=np.int32), np.full(_TRIALS, size, np.uint8)
        if _combine(*terms, trials, starts, sizes).tolist() == answers:
            return terms
    return None


@njit(cache=True, nogil=True)
def _combine(
    table: np.ndarray, of_zeros: int, adds: bool, mask: int, data: np.ndarray, start: np.ndarray, size: np.ndarray
) -> np.ndarray:
    checksums = np.empty(len(start), np.int64)
    for frame in range(len(start)):
        total = parity = of_zeros
        for place in range(min(len(table), size[frame])):
            term = table[place, data[8 * start[frame] + place]]
            total += term
            parity ^= term
        checksums[frame] = (total if adds else parity) & mask
    return checksums
