"""Small logs written with pycapnp, and a short way to decode what a test has laid out."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import zstandard

from baton_assets.recordings.decode import decode
from baton_assets.recordings.discovery import find
from baton_assets.recordings.logs.schema import Event
from baton_assets.recordings.source import Decoded

DEVICE = "0123456789abcdef"
ROUTE = "2024-01-02--03-04-05"
BOOT_S = 100.0


def event(seconds, **body):
    """One message, `seconds` after the drive began."""
    return Event.new_message(logMonoTime=round((BOOT_S + seconds) * 1e9), **body).to_bytes()


def car_state(seconds, cruise=False, **fields):
    return event(seconds, carState={"vEgo": 10 + seconds / 8, "cruiseState": {"enabled": cruise}, **fields})


def opening(car="TOYOTA_RAV4", device=DEVICE, version="0.9.7"):
    init = event(-1, initData={"dongleId": device, "version": version, "deviceType": "tici"})
    return [init, *([event(-0.5, carParams={"carFingerprint": car, "carVin": "TESTVIN0000000001"})] if car else [])]


def segment(number, hz=10, seconds=6, seed=0, **about):
    """The messages of a short segment with a jittery clock. At 10 Hz they are every tenth of those at 100 Hz."""
    jitter = np.random.default_rng([seed, number]).uniform(0, 0.002, 100 * seconds)
    times = (number * seconds + np.arange(100 * seconds) / 100 + jitter)[:: 100 // hz]
    return [*opening(**about), *(car_state(float(time)) for time in times)]


def can(seconds, *frames):
    return event(seconds, can=[{"address": address, "dat": data, "src": bus} for address, data, bus in frames])


def write(path, messages):
    data = messages if isinstance(messages, bytes) else b"".join(messages)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(zstandard.compress(data) if path.suffix == ".zst" else data)
    return path


def write_route(folder, *segments, name="rlog"):
    for number, messages in enumerate(segments):
        write(folder / f"{ROUTE}--{number}" / name, messages)
    return folder


@dataclass
class Result:
    facts: Decoded
    folder: Path

    def __getitem__(self, table):
        return pl.read_parquet(self.folder / f"{table}.parquet")

    @property
    def vehicle(self):
        return self["vehicle_dynamics"]

    @property
    def notes(self):
        return "\n".join(self.facts.notes)

    @property
    def remarks(self):
        return "\n".join(self.facts.remarks)

    @property
    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}

    @property
    def signals(self):
        by_signal = self["can"].explode("signals", "values").explode("times", "values")
        return by_signal.select(time_s="times", bus="bus", message="message", signal="signals", value="values")

    def signal(self, message, signal, bus=0):
        return self.signals.filter(message=message, signal=signal, bus=bus)["value"].to_list()


def decode_source(source, scratch, threads=1):
    folder = Path(tempfile.mkdtemp(prefix=".decoded", dir=scratch))
    return Result(decode(source, folder, threads), folder)


def decoded(path, scratch=None, car=None, threads=1):
    """The one route under `path`."""
    (source,) = find(path, car)
    return decode_source(source, scratch or (path if path.is_dir() else path.parent), threads)
