"""The fast path for a CSV file as a program writes it: commas, one header row, plain numbers and known words.

It gives up at the first byte that is anything else, and the sheet reader then judges the file. It exists because the
whole way from bundles to a frozen version has twice the time that a general reader needs for the files alone.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numba import njit

from baton_models.support.sheets import column_key

_POWERS = 10.0 ** np.arange(309)
_SIGNED_POWERS = np.outer(_POWERS[:16], (1, -1)).ravel()
"""A sign is looked up, since noise around zero makes a branch on it go wrong half the time."""
_COMMA, _NEWLINE, _RETURN, _QUOTE, _POINT, _MINUS, _PLUS, _ZERO, _E = b',\n\r".-+0e'
_LOWER_CASE = 0x20
_NOT_A_NUMBER = {"": np.nan, "nan": np.nan, "inf": np.nan, "-inf": np.nan}

# Without reference counts, which would cost more than the reads.
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "_nrt": False, "error_model": "numpy"}
_inlined: Any = njit(forceinline=True, **_OPTIONS)
_key = lru_cache(maxsize=1024)(column_key)


def read_clean(
    data: bytes, lines: int, words: dict[str, dict[str, float]], precise: int
) -> dict[str, np.ndarray] | None:
    """The columns of `words` that the file has, each with the lower-case words that it may hold for numbers.

    The first `precise` of them are float64, the others float32. None if the file isn't clean or lacks the first.
    `lines` is its number of `line_ends`.
    """
    start = data.find(b"\n", 0, 2**16) + 1
    header = [_key(cell) for cell in data[:start].decode(errors="replace").split(",")]
    found = {name: key for name in words if (key := _key(name)) in header}
    if next(iter(words)) not in found or any(header.count(key) > 1 for key in found.values()):
        return None
    wide = sum(name in found for name in list(words)[:precise])
    targets = np.full(len(header), -1, np.int64)
    targets[[header.index(key) for key in found.values()]] = range(len(found))
    known = [(at, *word) for at, name in enumerate(found) for word in (words[name] | _NOT_A_NUMBER).items()]
    spellings = np.array([word for _, word, _ in known], "S32").view(np.uint8)
    bounds = np.searchsorted([at for at, _, _ in known], np.arange(len(found) + 1))
    # With a line end as the last byte, every scan stops inside the buffer.
    text = np.frombuffer(data if data.endswith(b"\n") else data + b"\n", np.uint8)[start:]
    most = min(lines, len(text) // len(header))
    doubles, singles = np.empty((wide, most)), np.empty((len(found) - wide, most), np.float32)
    meanings = np.array([value for _, _, value in known], np.float64)
    rows = _parse(text, targets, bounds, spellings.reshape(-1, 32), meanings, doubles, singles)
    return None if rows < 0 else dict(zip(found, (*doubles[:, :rows], *singles[:, :rows]), strict=True))


def line_ends(data: bytes) -> int:
    return _count_line_ends(np.frombuffer(data, np.uint8))


@njit(**_OPTIONS)
def _count_line_ends(text: np.ndarray) -> int:
    count = 0
    for start in range(0, len(text), 2**20):
        block, few = text[start : start + 2**20], np.uint32(0)
        for at in range(len(block)):
            few = np.uint32(few + (block[at] == _NEWLINE))
        count += int(few)
    return count


@_inlined
def _byte(text: np.ndarray, at: int) -> int:
    """An unsigned index spares the test for a negative one."""
    return np.int64(text[np.uint64(at)])  # type: ignore[return-value]


@_inlined
def _digits(text: np.ndarray, at: int, value: int) -> tuple[int, int]:
    """The value wraps around after 18 digits."""
    while np.uint64(_byte(text, at) - _ZERO) < 10:
        value = 10 * value + _byte(text, at) - _ZERO
        at += 1
    return at, value


@_inlined
def _halves(value: float) -> tuple[float, float]:
    scaled = value * (2.0**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high


@_inlined
def _quotient(digits: int, power: float) -> float:
    """More digits than a double holds are rounded before the division; its exact remainder puts that right."""
    quotient = digits / power
    if digits < 2**53 or power > 1e22:
        return quotient
    (a, b), (c, d), product = _halves(quotient), _halves(power), quotient * power
    error = ((a * c - product) + a * d + b * c) + b * d
    return quotient + (((float(digits) - product) - error) + (digits - int(float(digits)))) / power


@_inlined
def _number(text: np.ndarray, start: int) -> tuple[int, float]:
    """Where the number ends, and its value. It ends at `start` if there is none."""
    is_negative = _byte(text, start) == _MINUS
    first = start + is_negative
    point, digits = _digits(text, first, 0)
    if point == first:
        return start, 0.0
    at, places = point, 0
    if _byte(text, point) == _POINT:
        at, digits = _digits(text, point + 1, digits)
        places = at - point - 1
    if at - first <= 15 and _byte(text, at) <= _COMMA:
        return at, digits / _SIGNED_POWERS[np.uint64(2 * places + is_negative)]
    if at - first > 18:
        digits, places = _leading_digits(text, first, at, point)
    if _byte(text, at) | _LOWER_CASE == _E:
        sign = _byte(text, at + 1)
        first = at + 1 + (sign == _MINUS or sign == _PLUS)  # noqa: SIM109
        at, exponent = _digits(text, first, 0)
        places += exponent if sign == _MINUS else -exponent
        if not 0 < at - first <= 4:
            return start, 0.0
    if abs(places) > 300:
        return start, 0.0
    value = _quotient(digits, _POWERS[places]) if places >= 0 else digits * _POWERS[-places]
    return at, value * _SIGNED_POWERS[np.uint64(is_negative)]


@_inlined
def _leading_digits(text: np.ndarray, first: int, end: int, point: int) -> tuple[int, int]:
    """The first 18 that count, and how many of them come after the point."""
    at, digits = first, 0
    while at < end and digits < 10**17:
        digits = digits if at == point else 10 * digits + _byte(text, at) - _ZERO
        at += 1
    return digits, at - point - (at > point)


@_inlined
def _ends_cell(byte: int) -> bool:
    return (byte == _COMMA) | (byte == _NEWLINE) | (byte == _RETURN)


@_inlined
def _cell_end(text: np.ndarray, at: int) -> int:
    """Of a cell that isn't read; -1 if its quotes span lines. A doubled quote closes and opens them again."""
    while _byte(text, at) == _QUOTE:
        at += 1
        while _byte(text, at) != _QUOTE:
            if _byte(text, at) == _NEWLINE:
                return -1
            at += 1
        at += 1
    while not _ends_cell(_byte(text, at)):
        at += 1
    return at


@_inlined
def _word(text: np.ndarray, start: int, spellings: np.ndarray, first: int, last: int) -> tuple[int, int]:
    """Where the cell ends, and which of these spellings it is, or -1."""
    for word in range(first, last):
        size = 0
        while spellings[word, size] and _byte(text, start + size) | _LOWER_CASE == spellings[word, size]:
            size += 1
        if not spellings[word, size] and _ends_cell(_byte(text, start + size)):
            return start + size, word
    return start, -1


@njit(**_OPTIONS)
def _parse(
    text: np.ndarray,
    targets: np.ndarray,
    bounds: np.ndarray,
    spellings: np.ndarray,
    meanings: np.ndarray,
    doubles: np.ndarray,
    singles: np.ndarray,
) -> int:
    at = row = 0
    while at < len(text):
        if row == doubles.shape[1]:
            return -1
        for column in range(len(targets)):
            target = targets[column]
            if target < 0:
                at = _cell_end(text, at)
                if at < 0:
                    return -1
            else:
                end, value = _number(text, at)
                if end == at:
                    end, word = _word(text, at, spellings, bounds[target], bounds[target + 1])
                    if word < 0:
                        return -1
                    value = meanings[word]
                if target < len(doubles):
                    doubles[np.uint64(target), np.uint64(row)] = value
                else:
                    singles[np.uint64(target - len(doubles)), np.uint64(row)] = value
                at = end
            if column + 1 < len(targets):
                if _byte(text, at) != _COMMA:
                    return -1
                at += 1
        at += _byte(text, at) == _RETURN
        if _byte(text, at) != _NEWLINE:
            return -1
        while at < len(text) and _byte(text, at) in (_NEWLINE, _RETURN):
            at += 1
        row += 1
    return row
