"""Stretches, and the raw state of control within them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baton_models.schema.recipe import TOLERANCE_S, Signals
from baton_models.tables import TABLES

Times = NDArray[np.float64]
FLAGS = ("cc_latActive", "cruiseState_enabled")
OVERRIDES = ("brakePressed", "gasPressed", "steeringPressed")
HAS_FLAG = pl.any_horizontal(pl.col(FLAGS).is_not_null())


def steps(first: float, step: float, last: float) -> Times:
    """first, first + step, … up to and including `last`."""
    return first + step * np.arange(max(int(np.floor((last - first + TOLERANCE_S) / step)) + 1, 0))


def last_rows(time_s: Times, at: Times | float) -> NDArray[np.intp]:
    """The last row at or before each instant; -1 if there is none."""
    return np.searchsorted(time_s, np.add(at, TOLERANCE_S), side="right") - 1


@dataclass(frozen=True)
class Runs:
    """Runs of the raw state. Each lasts until the next one's first row, the last until the stretch's last row."""

    start_s: Times
    end_s: Times
    active: NDArray[np.bool_]

    def active_at(self, at: Times) -> NDArray[np.bool_]:
        return self.active[last_rows(self.start_s, at)]


@dataclass(frozen=True)
class Stretch:
    time_s: Times
    lateral: NDArray[np.bool_]
    longitudinal: NDArray[np.bool_]
    pressed: NDArray[np.float32]
    """(rows, OVERRIDES): 1 or 0, and NaN where the source does not say."""
    given_flags: frozenset[str]
    """Those of FLAGS that have a value anywhere in it."""
    runs: Runs

    @property
    def start_s(self) -> float:
        return float(self.time_s[0])

    @property
    def end_s(self) -> float:
        return float(self.time_s[-1])


def find_stretches(vehicle: pl.DataFrame, signals: Signals) -> list[Stretch]:
    """Split the vehicle rows at gaps.

    A missing flag is no evidence of a takeover. So a row with neither flag counts as absent, and a flag that is
    missing for a while keeps its last value. Only a flag that has not been given yet counts as 0.
    """
    rows = vehicle.select("time_s", *FLAGS, *OVERRIDES)
    if all(rows[flag].has_nulls() for flag in FLAGS):
        rows = rows.filter(HAS_FLAG)
    time_s = rows["time_s"].to_numpy()
    edges = [0, *(np.flatnonzero(np.diff(time_s) > signals.max_gap_s + TOLERANCE_S) + 1), len(time_s)]
    lateral, longitudinal = (rows[flag].cast(pl.Float32).to_numpy() for flag in FLAGS)
    pressed = rows.select(OVERRIDES).cast(pl.Float32).to_numpy()
    spans = [slice(start, end) for start, end in pairwise(edges) if end > start]
    return [_stretch(time_s[span], lateral[span], longitudinal[span], pressed[span]) for span in spans]


def by_flags(stretches: list[Stretch], flags: Collection[str]) -> list[Stretch]:
    """The stretches with runs that follow these flags alone. One that has no value of them is left out."""
    if len(flags) == len(FLAGS):
        return stretches
    (flag,) = flags
    return [
        replace(one, runs=_runs(one.time_s, one.lateral if flag == FLAGS[0] else one.longitudinal))
        for one in stretches
        if flag in one.given_flags
    ]


def _held(flag: NDArray[np.float32]) -> NDArray[np.bool_]:
    missing = np.isnan(flag)
    if missing.any():
        flag = flag[np.maximum.accumulate(np.where(missing, 0, np.arange(len(flag))))]
    return flag == 1


def _stretch(
    time_s: Times, lateral: NDArray[np.float32], longitudinal: NDArray[np.float32], pressed: NDArray[np.float32]
) -> Stretch:
    given = frozenset(
        name for name, flag in zip(FLAGS, (lateral, longitudinal), strict=True) if not np.isnan(flag).all()
    )
    steers, cruises = _held(lateral), _held(longitudinal)
    return Stretch(time_s, steers, cruises, pressed, given, _runs(time_s, steers | cruises))


def _runs(time_s: Times, active: NDArray[np.bool_]) -> Runs:
    firsts = np.append(0, np.flatnonzero(active[1:] != active[:-1]) + 1)
    return Runs(time_s[firsts], np.append(time_s[firsts[1:]], time_s[-1]), active[firsts])


def stretch_table(stretches: list[Stretch], signals: Signals) -> pl.DataFrame:
    rows, first_point = [], 0
    for stretch in stretches:
        points = len(steps(stretch.start_s, 1 / signals.grid_hz, stretch.end_s))
        rows.append((stretch.start_s, stretch.end_s, first_point, points))
        first_point += points
    return pl.DataFrame(rows, schema=TABLES["stretches"].schema, orient="row")
