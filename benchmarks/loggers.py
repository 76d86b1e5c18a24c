"""The readers of CAN loggers' files and wide CSV files beside python-can with cantools, and pandas."""

import csv
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

import can
import cantools
import numpy as np
import pandas as pd
from opendbc import get_generated_dbcs

from baton_assets.recordings.can.car import Car, car_of
from baton_assets.recordings.can.feeds import listening, quiet, read_channels
from baton_assets.recordings.can.frames import from_columns
from baton_assets.recordings.can.signals import decode_frames
from baton_assets.recordings.decode import decode
from baton_assets.recordings.discovery import find
from baton_assets.recordings.formats import format_named
from benchmarks.figures import Figure, Skipped, cpu_seconds

_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
_CAR, _START_S = "TOYOTA_RAV4", 1.7e9
_FILES = {"candump": "a.log", "SavvyCAN": "a.csv", "ASC": "a.asc", "BLF": "a.blf", "TRC": "a.trc", "MF4": "a.mf4"}


def measure(scratch: Path, large: bool) -> Iterator[Figure | Skipped]:
    if not _DATA.is_dir():
        yield Skipped("CAN loggers' files", "the real recordings are not at ../shared/data", "2x")
        return
    minutes, car = 10 if large else 1, car_of(_CAR, {})
    assert car
    database = cantools.database.load_string(get_generated_dbcs()[car.dbcs[0][0]], strict=False)
    messages = {message.frame_id: message for message in database.messages}
    for title, name in _FILES.items():
        path = _write(scratch / name, minutes)
        works = {
            "to CAN signals": (partial(_signals, path, car), partial(_stock, path, messages, None)),
            "to a route": (partial(_route, path, scratch), partial(_stock, path, messages, car)),
        }
        for what, pair in works.items():
            peer = f"{'csv' if title == 'SavvyCAN' else 'python-can'}, cantools{', opendbc' * (what == 'to a route')}"
            baton, stock = (_least(work) / minutes for work in pair)
            yield Figure(f"real CAN frames as {title}, {what}", "CPU s per minute", baton, stock, peer, "2x")
    clips = sorted((_DATA / "openlka").rglob("*.csv"))
    baton, stock = _least(partial(_route, _DATA / "openlka", scratch)), _least(lambda: list(map(pd.read_csv, clips)))
    yield Figure("two minutes of OpenLKA to a route", "CPU s", baton, stock, "pandas.read_csv alone")


def _least(work: Callable[[], object]) -> float:
    return min(cpu_seconds(work) for _ in range(2))


def _write(path: Path, minutes: int) -> Path:
    """The main bus of comma2k19's real minute, over and over."""
    raw = _DATA / "comma2k19" / "processed_log" / "CAN" / "raw_can"
    time, bus, address, data = (np.load(raw / name) for name in ("t", "src", "address", "data"))
    minute = list(zip((time - time[0])[bus == 0].tolist(), address[bus == 0].tolist(), data[bus == 0], strict=True))
    frames = ((60 * number + t, at, payload.ljust(8, b"\0")) for number in range(minutes) for t, at, payload in minute)
    if path.suffix == ".csv":
        rows = (f"{round(t * 1e6)},{at:08X},false,0,8,{payload.hex(',')}\n" for t, at, payload in frames)
        path.write_text("Time Stamp,ID,Extended,Bus,LEN,D1,D2,D3,D4,D5,D6,D7,D8\n" + "".join(rows))
        return path
    with can.Logger(path) as logger:
        for t, at, payload in frames:
            logger(can.Message(_START_S + t, at, is_extended_id=False, channel=0, data=payload))
    return path


def _signals(path: Path, car: Car) -> None:
    (source,) = find(path)
    for batch in resolve_name(format_named(source.format).reader).__wrapped__(source.files[0]):
        decode_frames(from_columns(batch.time, batch.address, batch.channel, batch.size, batch.data), car, 0)


def _route(path: Path, scratch: Path) -> None:
    (source,) = find(path, _CAR)
    decode(source, folder := Path(tempfile.mkdtemp(dir=scratch)), 1)
    shutil.rmtree(folder)


def _stock_frames(path: Path) -> Iterator[tuple[float, int, bytes]]:
    if path.suffix != ".csv":
        yield from ((one.timestamp, one.arbitration_id, one.data) for one in can.LogReader(path))
        return
    with path.open() as file:
        next(rows := csv.reader(file))
        yield from ((int(row[0]) / 1e6, int(row[1], 16), bytes.fromhex("".join(row[5:]))) for row in rows)


def _stock(path: Path, messages: dict[int, cantools.database.Message], car: Car | None) -> None:
    """Every signal and, given the car, its state at 100 Hz. They are kept in lists, and written nowhere."""
    interface, rows, packet, tick = listening(car) if car else None, [], [], 0
    with quiet():
        for time, address, data in _stock_frames(path):
            if address in messages:
                rows.append((time, messages[address].decode(data, decode_choices=False)))
            if interface:
                if int(time * 100) > tick:
                    rows.append(read_channels(interface.update([(tick * 10**7, packet)])))
                    packet, tick = [], int(time * 100)
                packet.append((address, data, 0))
