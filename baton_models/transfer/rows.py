"""The rows that every model of the study is fitted and scored on: one each half second at which an event could come."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from baton_models.support.errors import BatonError
from baton_models.tables import PARTS
from baton_models.transfer.events import NOT_AT_RISK, label
from baton_models.transfer.plan import BIN, BINS, CONTEXT, EVENTS, Thresholds
from baton_models.transfer.tracks import CHANNELS, Track


@dataclass(frozen=True)
class Rows:
    table: pl.DataFrame
    """row, route_id, contributor_id, device, part, mode, time_s, speed, frame; EVENT (its wait), EVENT_nearness."""
    kinematics: np.ndarray
    """Every track's frames. A row reads CONTEXT of them, of which `frame` is the last."""
    frame_parts: np.ndarray
    """Each frame's place in PARTS."""
    signals: np.ndarray
    """By `row`."""

    def part(self, name: str, most: int | None = None) -> pl.DataFrame:
        return thinned(self.table.filter(part=name), most)

    def sha256(self) -> str:
        keys = self.table.select("route_id", "contributor_id", "device", "part", "mode", *EVENTS).write_csv().encode()
        total = hashlib.sha256(keys)
        for array in (self.kinematics, self.signals):
            total.update(np.ascontiguousarray(array).data)
        return total.hexdigest()


def thinned(table: pl.DataFrame, most: int | None) -> pl.DataFrame:
    """At most so many rows, evenly spread."""
    return table if most is None or len(table) <= most else table[np.arange(most) * len(table) // most]


def at_risk(table: pl.DataFrame, mode: str, event: str) -> pl.DataFrame:
    """The rows of one cell, with their `wait` and `label`."""
    own = table.filter(pl.col(event) != NOT_AT_RISK, mode=mode)
    return own.with_columns(wait=event, label=pl.col(event) < BINS)


def build_rows(tracks: Iterable[Track], thresholds: Thresholds) -> Rows:
    tables, kinematics, parts, signals, first = [], [], [], [], 0
    for track in tracks:
        if len(track.time_s) < CONTEXT + BIN * BINS:
            continue
        labels = {event: label(track.kinematics, event, thresholds) for event in EVENTS}
        frames = np.arange(CONTEXT, len(track.time_s), BIN)
        frames = frames[np.any([own.wait[frames] != NOT_AT_RISK for own in labels.values()], axis=0)]
        columns = {
            "mode": pl.Series(np.where(track.engaged[frames], "engaged", "manual"), dtype=pl.String),
            "time_s": track.time_s[frames],
            "speed": track.signals[frames, CHANNELS.index("vEgo")],
            "frame": first + frames,
            **{event: own.wait[frames] for event, own in labels.items()},
            **{f"{event}_nearness": own.nearness[frames] for event, own in labels.items()},
        }
        names = {name: pl.lit(getattr(track, name)) for name in ("route_id", "contributor_id", "device", "part")}
        tables.append(pl.DataFrame(columns).with_columns(**names))
        kinematics.append(track.kinematics)
        parts.append(np.full(len(track.time_s), PARTS.index(track.part), np.int8))
        signals.append(track.signals[frames])
        first += len(track.time_s)
    having = {table["part"][0] for table in tables if len(table)}
    if lacking := [part for part in PARTS if part not in having]:
        raise BatonError(f"the study needs a driver in sight in every part, and has none in {', '.join(lacking)}")
    table = pl.concat(tables, rechunk=True).with_row_index("row")
    return Rows(table, np.concatenate(kinematics), np.concatenate(parts), np.concatenate(signals))
