"""opendbc's DBCs, as the arrays that the decoding kernel reads."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from opendbc import DBC_PATH, get_generated_dbcs
from opendbc.can.dbc import DBC, SignalType

_IDENTIFYING = re.compile(r"(?:^|_)(?:VIN(?:Part)?|Vin)(?:$|_|\d)|(?i:serial_?(?:n[ou]|id)|chassis_number)|GGCC")
"""Messages and signals that spell a VIN or a part's serial number. They are never decoded."""
_EXTENDED_FLAG = 1 << 31


@dataclass(frozen=True, eq=False)
class Message:
    name: str
    address: int
    size: int
    signals: tuple[str, ...]
    layout: np.ndarray
    """For each signal: least and most significant bit, size, is signed, is little-endian, multiplexer value or -1."""
    scales: np.ndarray
    """For each signal: factor and offset."""
    multiplexer: int
    """The signal that says which others a frame holds, or -1."""
    counters: tuple[int, ...]
    checksums: tuple[tuple[int, Any], ...]
    """Each checksum's place among the signals, and opendbc's signal, which knows how to compute it."""


@cache
def messages(dbc: str) -> dict[int, Message]:
    """By the address on the bus."""
    marks = _multiplex_marks(dbc)
    return {
        address & ~_EXTENDED_FLAG: _message(message, marks.get(address, {}))
        for address, message in DBC(dbc).msgs.items()
    }


def _message(message: Any, marks: dict[str, str]) -> Message:
    is_identifying = any(map(_IDENTIFYING.search, (message.name, *message.sigs)))
    signals = [] if is_identifying else [signal for signal in message.sigs.values() if signal.size <= 64]
    # One DBC marks its multiplexer with a bare `m`.
    multiplexer = next((at for at, signal in enumerate(signals) if marks.get(signal.name) in ("M", "m")), -1)
    layout = [
        (signal.lsb, signal.msb, signal.size, signal.is_signed, signal.is_little_endian, _selector(marks, signal.name))
        for signal in signals
    ]
    return Message(
        message.name,
        message.address,
        message.size,
        tuple(signal.name for signal in signals),
        np.array(layout, np.int64).reshape(-1, 6),
        np.array([(signal.factor, signal.offset) for signal in signals], np.float64).reshape(-1, 2),
        multiplexer,
        tuple(at for at, signal in enumerate(signals) if signal.type == SignalType.COUNTER),
        tuple((at, signal) for at, signal in enumerate(signals) if signal.calc_checksum),
    )


def _selector(marks: dict[str, str], signal: str) -> int:
    match = re.fullmatch(r"m(\d+)", marks.get(signal, ""))
    return int(match[1]) if match else -1


def _multiplex_marks(dbc: str) -> dict[int, dict[str, str]]:
    """opendbc's parser drops these marks, and so reads every multiplexed signal from every frame."""
    text = get_generated_dbcs().get(dbc) or (Path(DBC_PATH) / f"{dbc}.dbc").read_text(encoding="utf-8")
    marks: dict[int, dict[str, str]] = {}
    current: dict[str, str] = {}
    for address, signal, mark in re.findall(r"^\s*(?:BO_ (\w+) \w+ *:|SG_ (\w+) (\w+) *:)", text, re.MULTILINE):
        if address:
            current = marks[int(address, 0)] = {}
        else:
            current[signal] = mark
    return marks
