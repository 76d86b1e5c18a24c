"""Timed rows as plain arrays, which cost less than a frame for a minute's few thousand. NaN stands for null."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

NANOSECONDS = 10**9
MAX_AGE_NS = 2 * NANOSECONDS
"""A row takes nothing from an event older than this, so nothing bridges a gap."""


@dataclass(frozen=True)
class Rows:
    time: np.ndarray
    """Nanoseconds on the device's clock."""
    columns: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, column: str) -> np.ndarray:
        return self.columns[column] if column in self.columns else np.full(len(self), np.nan)

    def take(self, rows: np.ndarray | slice) -> "Rows":
        return Rows(self.time[rows], {name: column[rows] for name, column in self.columns.items()})

    def having(self, **columns: np.ndarray) -> "Rows":
        return Rows(self.time, self.columns | columns)

    def in_order(self) -> "Rows":
        """Sorted, with the first row of each instant."""
        if (self.time[1:] > self.time[:-1]).all():
            return self
        return self.take(np.unique(self.time, return_index=True)[1])

    def latest_at(self, time: np.ndarray) -> "Rows":
        """For each instant, the last of these ordered rows at or before it."""
        if not len(self):
            return Rows(time, {})
        rows = np.searchsorted(self.time, time, side="right") - 1
        is_stale = (rows < 0) | (time - self.time[rows] > MAX_AGE_NS)
        return Rows(time, {name: np.where(is_stale, np.nan, column[rows]) for name, column in self.columns.items()})


NO_ROWS = Rows(np.empty(0, np.int64), {})


def stacked(parts: Sequence[Rows]) -> Rows:
    parts = [part for part in parts if len(part)]
    if len(parts) < 2:
        return parts[0] if parts else NO_ROWS
    names = dict.fromkeys(name for part in parts for name in part.columns)
    columns = {name: np.concatenate([part[name] for part in parts]) for name in names}
    return Rows(np.concatenate([part.time for part in parts]), columns)


def first_known(*columns: np.ndarray) -> np.ndarray:
    known = columns[0]
    for column in columns[1:]:
        known = np.where(np.isnan(known), column, known)
    return known


def standing_in(time: np.ndarray, best_time: np.ndarray, silence: float = 5 * NANOSECONDS) -> np.ndarray:
    """Which rows of a second source to keep: those at which the best source has had no row for over `silence`."""
    last = np.append(-np.inf, best_time)[np.searchsorted(best_time, time, side="right")]
    return time - last > silence
