"""CSV bundles to a frozen, audited version, per added hour, beside a plain read of the same files."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from baton_assets.recordings.simulator import PAPER, write_fleet
from benchmarks.commands import baton
from benchmarks.figures import Figure, cpu_seconds, wall_seconds

BUNDLES = replace(PAPER, seed=11, raw_logs=0, videos=0, faults=False, features=False)


def _read(folder: Path) -> None:
    for file in folder.rglob("*.csv"):
        pl.read_csv(file)


def _seconds(work: Callable[[], object]) -> tuple[float, float]:
    """On the wall, and of CPU."""
    wall: list[float] = []
    cpu = cpu_seconds(lambda: wall.append(wall_seconds(work)))
    return wall[0], cpu


def measure(scratch: Path, large: bool) -> list[Figure]:
    hours, costs = [], []
    for routes in (113, 565) if large else (14, 70):
        fleet, drives, home = BUNDLES.resized(routes), scratch / "drives", scratch / "home"
        write_fleet(fleet, drives)
        read = min(_seconds(partial(_read, drives)) for _ in range(2))
        commands = ("ingest", drives, "--consent", "simulated"), ("freeze", "v1")
        hours.append(fleet.hours)
        costs.append([read, *(_seconds(partial(baton, *command, "--home", home)) for command in commands)])
        for folder in (drives, home):
            shutil.rmtree(folder)
    (read_s, read_cpu), (ingest_s, ingest_cpu), (freeze_s, freeze_cpu) = np.diff(costs, axis=0)[0] / np.diff(hours)
    unit, reference = "s per added hour", "polars.read_csv"
    return [
        Figure("bundles to a frozen version", unit, ingest_s + freeze_s, read_s, reference, "0.4×"),
        Figure("of which `baton ingest`", unit, ingest_s),
        Figure("of which `baton freeze`", unit, freeze_s),
        Figure("the same in CPU time", f"CPU {unit}", ingest_cpu + freeze_cpu, read_cpu, reference),
    ]
