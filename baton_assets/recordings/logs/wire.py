"""Cap'n Proto's wire format, read straight from the buffer. Every pointer is held against its segment's bounds.

A buffer is int64 words. A struct is a row of `STRUCT_COLUMNS`: where its message starts, the bounds of its segment,
its first byte, its bytes of data and its number of pointers. No path is deeper than the schema, so loops can't trap.
"""

from typing import Any

import numpy as np
from numba import njit

from baton_assets.recordings.limits import MESSAGE_BYTES

STRUCT_COLUMNS = 6
MAX_SEGMENTS = 128
WHOLE, UNFINISHED, DAMAGED = 0, 1, 2
"""How a buffer ends."""
FLOAT32, FLOAT64, UNSIGNED, SIGNED, HAS_SLOT = range(5)
"""How a field is read. HAS_SLOT is 1 if the writer's schema already had that pointer."""
NO_ITEM = -1

Struct = tuple[int, int, int, int, int, int]
_ABSENT, _BROKEN = -1, -2
_LOW32 = 0xFFFFFFFF

kernel: Any = njit(cache=True, nogil=True)
# Without reference counts, which would cost more than the reads.
_inlined: Any = njit(cache=True, nogil=True, _nrt=False, forceinline=True)  # type: ignore[call-overload]


@_inlined
def _half(words: np.ndarray, message: int, index: int) -> int:
    return (words[message + (index >> 1)] >> (32 * (index & 1))) & _LOW32


@_inlined
def _segment(words: np.ndarray, message: int, number: int) -> tuple[int, int]:
    count = _half(words, message, 0) + 1
    if number >= count:
        return 0, 0
    low = message + count // 2 + 1
    for earlier in range(number):
        low += _half(words, message, earlier + 1)
    return low, low + _half(words, message, number + 1)


@_inlined
def _follow(words: np.ndarray, message: int, low: int, high: int, at: int) -> tuple[int, int, int, int]:
    """The pointer's tag, its target and the bounds of the target's segment. The target may lie outside them."""
    pointer = words[at]
    if pointer == 0:
        return 0, _ABSENT, 0, 0
    if pointer & 3 == 2:
        low, high = _segment(words, message, (pointer >> 32) & _LOW32)
        at, is_double = low + ((pointer & _LOW32) >> 3), (pointer >> 2) & 1
        if at + is_double >= high:
            return 0, _BROKEN, 0, 0
        pointer = words[at]
        if is_double:
            low, high = _segment(words, message, (pointer >> 32) & _LOW32)
            return words[at + 1], low + ((pointer & _LOW32) >> 3) if pointer & 7 == 2 else _BROKEN, low, high
    target = at + 1 + ((pointer << 32) >> 34)
    return pointer, target if target >= low else _BROKEN, low, high


@_inlined
def _struct(words: np.ndarray, message: int, low: int, high: int, at: int) -> Struct:
    tag, target, low, high = _follow(words, message, low, high, at)
    data, pointers = (tag >> 32) & 0xFFFF, (tag >> 48) & 0xFFFF
    if target < 0 or tag & 3 != 0 or target + data + pointers > high:
        return message, 0, 0, _ABSENT if target == _ABSENT else _BROKEN, 0, 0
    return message, low, high, target * 8, data * 8, pointers


@_inlined
def _list(words: np.ndarray, owner: Struct, slot: int) -> tuple[Struct, int]:
    """The list's first item, and the number of items. A number or a byte counts as a struct that holds just it."""
    message, low, high, start, size, slots = owner
    if slot >= slots:
        return (message, 0, 0, min(start, _ABSENT), 0, 0), 0
    tag, target, low, high = _follow(words, message, low, high, ((start + size) >> 3) + slot)
    kind, count = (tag >> 32) & 7, (tag >> 35) & 0x1FFFFFFF
    if target >= 0 and tag & 3 == 1:
        if 2 <= kind <= 5:
            width = 1 << (kind - 2)
            if target * 8 + count * width <= high * 8:
                return (message, low, high, target * 8, width, 0), count
        elif kind == 7 and target + count < high:
            shape = words[target]
            items, data, pointers = (shape & _LOW32) >> 2, (shape >> 32) & 0xFFFF, (shape >> 48) & 0xFFFF
            # Items of no size would let a few bytes claim a billion of them.
            if shape & 3 == 0 and items * max(data + pointers, 1) <= count:
                return (message, low, high, (target + 1) * 8, data * 8, pointers), items
    return (message, 0, 0, _ABSENT if target == _ABSENT else _BROKEN, 0, 0), 0


@_inlined
def _item(first: Struct, index: int) -> Struct:
    message, low, high, start, size, slots = first
    return message, low, high, start + index * (size + 8 * slots), size, slots


@_inlined
def _child(words: np.ndarray, owner: Struct, slot: int, index: int) -> Struct:
    message, low, high, start, size, slots = owner
    if index != NO_ITEM:
        first, count = _list(words, owner, slot)
        return _item(first, index) if index < count else (message, 0, 0, min(first[3], _ABSENT), 0, 0)
    if slot >= slots:
        return message, 0, 0, min(start, _ABSENT), 0, 0
    return _struct(words, message, low, high, ((start + size) >> 3) + slot)


@_inlined
def _bits(words: np.ndarray, struct: Struct, offset: int, width: int) -> int:
    """The caller has checked that they lie in the struct's data."""
    bit = struct[3] * 8 + offset
    word = words[bit >> 6]
    return word if width == 64 else (word >> (bit & 63)) & ((1 << width) - 1)


@_inlined
def _row(structs: np.ndarray, at: int) -> Struct:
    return structs[at, 0], structs[at, 1], structs[at, 2], structs[at, 3], structs[at, 4], structs[at, 5]


@_inlined
def _put(structs: np.ndarray, at: int, struct: Struct) -> None:
    for column in range(STRUCT_COLUMNS):
        structs[at, column] = struct[column]


@kernel
def index_events(
    words: np.ndarray, events: np.ndarray, times: np.ndarray, kinds: np.ndarray
) -> tuple[int, int, int, int]:
    """Fill in each message's root, time and kind, as far as the arrays have room.

    Gives the number of events, the number of messages with a broken root, the words used and how the buffer ends.
    """
    at = count = broken = 0
    while at < len(words) and count + broken < len(times):
        segments = _half(words, at, 0) + 1
        end = at + segments // 2 + 1
        if segments > MAX_SEGMENTS or _half(words, at, 1) == 0:
            return count, broken, at, DAMAGED
        if end > len(words):
            return count, broken, at, UNFINISHED
        low = end
        for number in range(segments):
            end += _half(words, at, number + 1)
        if (end - at) * 8 > MESSAGE_BYTES:
            return count, broken, at, DAMAGED
        if end > len(words):
            return count, broken, at, UNFINISHED
        event = _struct(words, at, low, low + _half(words, at, 1), low)
        if event[4] >= 16 and 0 <= words[event[3] >> 3] < 2**62:
            _put(events, count, event)
            times[count], kinds[count] = _bits(words, event, 0, 64), _bits(words, event, 64, 16)
            count += 1
        else:
            broken += 1
        at = end
    return count, broken, at, WHOLE


@kernel
def gather(
    words: np.ndarray, structs: np.ndarray, steps: np.ndarray, leaves: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each field of each struct as float64, NaN where the writer left it out; and which structs have a broken pointer.

    A field's steps are (pointer slot, list item, bit of the union's tag or -1, its value). Its leaf is (number of
    steps, how it is read, bit offset, bit width, whether its steps are the last field's).
    """
    values = np.empty((len(leaves), len(structs)))
    broken = np.zeros(len(structs), np.bool_)
    for row in range(len(structs)):
        struct = _row(structs, row)
        for field in range(len(leaves)):
            if not leaves[field, 4]:
                struct = _row(structs, row)
                for step in range(leaves[field, 0]):
                    tag_at = steps[field, step, 2]
                    if tag_at >= 0 and not (
                        tag_at + 16 <= struct[4] * 8 and _bits(words, struct, tag_at, 16) == steps[field, step, 3]
                    ):
                        struct = (struct[0], 0, 0, _ABSENT, 0, 0)
                    struct = _child(words, struct, steps[field, step, 0], steps[field, step, 1])
                if struct[3] == _BROKEN:
                    broken[row] = True
            values[field, row] = _value(words, struct, leaves[field, 1], leaves[field, 2], leaves[field, 3])
    return values, broken


@_inlined
def _value(words: np.ndarray, struct: Struct, how: int, offset: int, width: int) -> float:
    if how == HAS_SLOT:
        return 1.0 if offset < struct[5] else 0.0
    if offset + width > struct[4] * 8:
        return np.nan
    bits = _bits(words, struct, offset, width)
    if how == FLOAT32:
        return float(np.uint32(bits).view(np.float32))
    if how == FLOAT64:
        return float(np.int64(bits).view(np.float64))
    return float((bits << (64 - width)) >> (64 - width) if how == SIGNED else bits)


@kernel
def list_sizes(words: np.ndarray, events: np.ndarray) -> np.ndarray:
    """The length of the list that each event is; -1 where it is broken."""
    sizes = np.empty(len(events), np.int64)
    for row in range(len(events)):
        first, count = _list(words, _row(events, row), 0)
        sizes[row] = -1 if first[3] == _BROKEN or (count and not first[5]) else count
    return sizes


@kernel
def list_items(words: np.ndarray, events: np.ndarray, total: int) -> np.ndarray:
    """The items of events whose `list_sizes` are sound and add up to `total`."""
    items, at = np.empty((total, STRUCT_COLUMNS), np.int64), 0
    for row in range(len(events)):
        first, count = _list(words, _row(events, row), 0)
        for index in range(min(count, total - at)):
            _put(items, at, _item(first, index))
            at += 1
    return items


@kernel
def text_span(words: np.ndarray, events: np.ndarray, slot: int) -> tuple[int, int]:
    """The bytes of a text in the first event's struct."""
    first, count = _list(words, _child(words, _row(events, 0), 0, NO_ITEM), slot)
    return (first[3], first[3] + count) if count and first[4] == 1 else (0, 0)


@kernel
def can_frames(
    words: np.ndarray, events: np.ndarray, total: int, address_at: int, bus_at: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The frames of `can` events, as `Frames` holds them, and a hash of each event's. A broken frame has size 255."""
    address, bus, size = np.zeros(total, np.uint32), np.zeros(total, np.uint8), np.full(total, 255, np.uint8)
    payload, digests = np.empty(8 * total, np.int64), np.zeros(len(events), np.int64)
    at = used = 0
    for row in range(len(events)):
        first, count = _list(words, _row(events, row), 0)
        digest = 0
        for index in range(min(count, total - at)):
            frame = _item(first, index)
            data, length = _list(words, frame, 0)
            if frame[4] >= 8 and data[3] != _BROKEN and length <= 64 and (length == 0 or data[4] == 1):
                address[at], bus[at] = _bits(words, frame, address_at, 32), _bits(words, frame, bus_at, 8)
                size[at] = length
                digest = digest * 1000003 + address[at] + (np.int64(bus[at]) << 32)
                for word in range((length + 7) >> 3):
                    left = length - 8 * word
                    payload[used] = words[(data[3] >> 3) + word] & (-1 if left >= 8 else (1 << (8 * left)) - 1)
                    digest = digest * 1000003 + payload[used]
                    used += 1
            at += 1
        digests[row] = digest
    return address, bus, size, payload[:used].copy(), digests
