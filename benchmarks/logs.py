"""The recording readers beside the stock ones: pycapnp with opendbc's CANParser, and `polars.read_csv`."""

import multiprocessing
import os
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import zstandard
from opendbc.can.parser import CANParser

from baton_assets.recordings.can.car import car_of
from baton_assets.recordings.decode import decode
from baton_assets.recordings.discovery import find
from baton_assets.recordings.logs.events import FIELDS
from baton_assets.recordings.logs.schema import Event
from baton_assets.recordings.simulator import Fleet, write_fleet
from benchmarks.assembled_log import CAR, REAL_DATA, write_assembled_route
from benchmarks.figures import Figure, Skipped, cpu_seconds, wall_seconds

_REPEATS = 5


def measure(scratch: Path, large: bool) -> list[Figure | Skipped]:
    minutes = 180 if large else 60
    route = write_assembled_route(scratch / "long", minutes)
    return [
        *_log_speed(route, scratch),
        _real_parts(scratch),
        _log_memory(route, minutes, scratch),
        _bundle_speed(scratch),
    ]


def _first_minutes(route: Path, minutes: int) -> Path:
    folder = route.parent.with_name(f"first_{minutes}") / route.name
    if not folder.exists():
        folder.mkdir(parents=True)
        for segment in range(minutes):
            (folder / str(segment)).symlink_to(route / str(segment))
    return folder


def _baton(folder: Path, scratch: Path, threads: int = 1) -> None:
    for source in find(folder):
        output = Path(tempfile.mkdtemp(dir=scratch))
        decode(source, output, threads)
        shutil.rmtree(output)


def _stock(route: Path) -> None:
    """The same fields and the same CAN messages, kept in lists and written nowhere."""
    car = car_of(CAR, {})
    assert car
    parsers = [CANParser(dbc, [], bus + echo) for bus, dbcs in car.dbcs.items() for dbc in dbcs for echo in (0, 128)]
    paths = {
        event: [path.split(".") for path in fields.values() if "?" not in path] for event, fields in FIELDS.items()
    }
    for file in sorted(route.glob("*/rlog.zst")):
        rows, packets = [], []
        for event in Event.read_multiple_bytes(zstandard.decompress(file.read_bytes())):
            kind = event.which()
            if kind == "can":
                packets.append((event.logMonoTime, [(frame.address, frame.dat, frame.src) for frame in event.can]))
            elif kind in paths:
                body = getattr(event, kind)
                rows.append([event.logMonoTime, *(_field(body, path) for path in paths[kind])])
        carried = {(bus, address) for _, frames in packets[:200] for address, _, bus in frames}
        for parser in parsers:
            for bus, address in carried:
                if bus == parser.bus and address in parser.dbc.msgs:
                    parser.vl[address]
            if parser.addresses:
                parser.update(packets)


def _field(struct: Any, path: list[str]) -> object:
    if path[0] == "gyro":  # The union holds `gyroUncalibrated`.
        return None
    for step in path:
        if step.isdigit() and int(step) >= len(struct):
            return None
        struct = struct[int(step)] if step.isdigit() else getattr(struct, step)
    return struct


def _per_added(
    clock: Callable[..., float], work: Callable[[Path], None], small: Path, large: Path, repeats: int
) -> float:
    work(small)
    return min(clock(partial(work, large)) for _ in range(repeats)) - min(
        clock(partial(work, small)) for _ in range(repeats)
    )


def _log_cpu(path: str, route: Path, scratch: Path) -> Figure:
    one, three, long = (_first_minutes(route, minutes) for minutes in (1, 3, 21))
    cpu = _per_added(cpu_seconds, partial(_baton, scratch=scratch), one, long, _REPEATS) / 20
    stock = _per_added(cpu_seconds, _stock, one, three, 2) / 2
    return Figure(path, "CPU s per added minute", cpu, stock, "pycapnp and CANParser, writing nothing", "20×")


def _real_parts(scratch: Path) -> Figure | Skipped:
    path = "an rlog assembled from real CAN and real events"
    if not REAL_DATA.is_dir():
        return Skipped(path, "the real recordings are not at ../shared/data", "20×")
    return _log_cpu(path, write_assembled_route(scratch / "real" / "long", 21, real=True), scratch)


def _log_speed(route: Path, scratch: Path) -> list[Figure]:
    one, long = (_first_minutes(route, minutes) for minutes in (1, 21))
    baton, cores = partial(_baton, scratch=scratch), len(os.sched_getaffinity(0))
    alone, together = (
        _per_added(wall_seconds, partial(baton, threads=threads), one, long, 3) / 20 for threads in (1, cores)
    )
    return [
        _log_cpu("assembled full-rate rlog to signals and CAN in Parquet", route, scratch),
        Figure(f"the same on {cores} threads", "s per added minute", together, alone, "Baton on one thread"),
    ]


def _peak_mib(route: Path, scratch: Path) -> float:
    _baton(route, scratch, threads=2)
    # Unlike ru_maxrss, this doesn't inherit the parent's peak.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def _log_memory(route: Path, minutes: int, scratch: Path) -> Figure:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        long, short = pool.map(_peak_mib, [route, _first_minutes(route, 20)], [scratch] * 2)
    return Figure(f"peak memory for a {minutes}-minute rlog route", "MiB", long, short, "a 20-minute route", "no more")


def _read_csv(folder: Path) -> None:
    for file in folder.rglob("*.csv"):
        pl.read_csv(file)


def _bundle_speed(scratch: Path) -> Figure:
    small, large = scratch / "small_bundles", scratch / "large_bundles"
    for folder, hours in ((small, 0.5), (large, 2.5)):
        write_fleet(Fleet(routes=round(4 * hours), hours=hours, drivers=2, cars=2, thinned_share=0), folder)
    baton, stock = (
        _per_added(cpu_seconds, work, small, large, _REPEATS) / 2
        for work in (partial(_baton, scratch=scratch), _read_csv)
    )
    return Figure("simulated CSV bundles to Parquet", "CPU s per added hour", baton, stock, "polars.read_csv")
