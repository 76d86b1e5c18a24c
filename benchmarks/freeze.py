"""CSV bundles to a frozen, audited version, per added hour, beside a plain read of the same files."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from baton_assets.recordings.simulator import PAPER, write_fleet
from benchmarks.commands import baton
from benchmarks.figures import Figure, wall_seconds

BUNDLES = replace(PAPER, seed=11, raw_logs=0, videos=0, faults=False, features=False)


def _read(folder: Path) -> None:
    for file in folder.rglob("*.csv"):
        pl.read_csv(file)


def measure(scratch: Path, large: bool) -> list[Figure]:
    costs = []
    for routes in (113, 565) if large else (14, 70):
        fleet, drives, home = BUNDLES.resized(routes), scratch / "drives", scratch / "home"
        write_fleet(fleet, drives)
        read = min(wall_seconds(partial(_read, drives)) for _ in range(2))
        steps = baton("ingest", drives, "--consent", "simulated", "--home", home), baton("freeze", "v1", "--home", home)
        costs.append((fleet.hours, read, *(step.seconds for step in steps)))
        for folder in (drives, home):
            shutil.rmtree(folder)
    hours, read, ingest, freeze = (more - less for less, more in zip(*costs, strict=True))
    unit = "s per added hour"
    return [
        Figure("bundles to a frozen version", unit, (ingest + freeze) / hours, read / hours, "polars.read_csv", "0.5×"),
        Figure("of which `baton ingest`", unit, ingest / hours),
        Figure("of which `baton freeze`", unit, freeze / hours),
    ]
