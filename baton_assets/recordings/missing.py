"""Values that are no measurements, and so become null: zeros that were never set, and what no sensor can give.

openpilot logs an unset number as 0, and bundles inherit that. A row is judged by itself, earlier rows, the car and the
software. A later row must never count: a null would then tell what is about to happen.
"""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from baton_assets.recordings import facts
from baton_assets.recordings.tables import ROUTE_TABLES
from baton_models.schema.channels import STREAMS
from baton_models.tables import Column

_LEADS = ("leadOne", "leadTwo")
_LEAD_FIGURES = ("dRel", "vRel", "yRel", "vLead")
_LANE_LINES = ("laneLeft_prob", "laneRight_prob", "laneLeft_y", "laneRight_y")
_FACE = ("face_yaw", "face_pitch", "face_roll", "face_pos_x", "face_pos_y")
_ACCELERATION = ("accel_x", "accel_y", "accel_z")
_LARGEST = float(np.finfo(np.float32).max)

# In a row where the first channels are all zero, which no measurement gives, the second are missing.
_UNSET_TOGETHER = (
    *(
        ((f"{lead}_status", f"{lead}_dRel"), tuple(f"{lead}_{figure}" for figure in (*_LEAD_FIGURES, "aRel")))
        for lead in _LEADS
    ),
    *((channels, channels) for channels in (_LANE_LINES, _FACE, _ACCELERATION, ("unix_s",))),
)

_NEVER_AT_REST = {
    channel.name
    for stream, channels in STREAMS.items()
    for channel in channels
    if stream != "vehicle_dynamics" and not channel.discrete
} - {f"{lead}_{figure}" for lead in _LEADS for figure in _LEAD_FIGURES}
"""Sensors and model outputs, which don't stay at exactly zero. A pedal can, and so can a lead's figures."""

_SHOWN_BY = {
    "gas": "gasPressed",
    "brake": "brakePressed",
    "steeringTorque": "steeringPressed",
    "actuators_accel": "cs_longControlState",
}
"""A channel that is filled leaves zero when this other one is set."""

MAKES_WITHOUT_BRAKE = (
    *("TOYOTA", "LEXUS", "HYUNDAI", "KIA", "GENESIS", "TESLA", "NISSAN", "SUBARU", "PSA"),
    *("CHRYSLER", "DODGE", "JEEP", "RAM"),
)
"""opendbc's interfaces for these say whether the brake is pressed, but not how hard."""


class Cleaner:
    """Takes each table's rows in time order, all at once or a part at a time.

    A channel that may never be filled is *doubted*, and is null until it first shows a number other than zero.
    """

    def __init__(self, car: str | None, software: str | None) -> None:
        self.doubted = _NEVER_AT_REST | _not_given(car, facts.version_numbers(software))
        self.filled: set[str] = set()
        self.bad_values: Counter[str] = Counter()
        """For each column, how many of its values were impossible or unreadable."""

    def clean(self, table: str, columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The table's own columns, but for its time, with NaN for null."""
        declared = (column for column in ROUTE_TABLES[table].columns[1:] if column.name in columns)
        possible = {column.name: self._possible(column, columns[column.name]) for column in declared}
        cleaned = {name: self._since_filled(name, possible) for name in possible}
        for signs, channels in _UNSET_TOGETHER:
            if all(name in possible for name in signs):
                is_unset = np.all([possible[name] == 0 for name in signs], axis=0)
                cleaned |= {name: _nulled(cleaned[name], is_unset) for name in channels if name in cleaned}
        return cleaned

    def _possible(self, column: Column, values: np.ndarray) -> np.ndarray:
        low, high = column.bounds or (-_LARGEST, _LARGEST)
        is_bad = (values < low) | (values > high)
        if column.dtype.is_integer():
            is_bad |= values > np.floor(values)
        if not is_bad.any():
            return values
        self.bad_values[column.name] += int(is_bad.sum())
        return np.where(is_bad, np.nan, values)

    def _since_filled(self, name: str, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        values, sign = columns[name], _SHOWN_BY.get(name, "")
        if name in self.filled or (name not in self.doubted and sign not in columns):
            return values
        filled_at = _first_set(values)
        doubted_at = 0 if name in self.doubted else _first_set(columns[sign])
        if filled_at < len(values):
            self.filled.add(name)
        if doubted_at < filled_at:
            self.doubted.add(name)
            values = values.copy()
            values[doubted_at:filled_at] = np.nan
        return values

    def notes(self) -> list[str]:
        counts = sorted(self.bad_values.items())
        return [f"{count:,} impossible or unreadable values of {name} are null" for name, count in counts]


def _not_given(car: str | None, version: tuple[int, ...]) -> set[str]:
    """The channels that openpilot doesn't fill for this car, or in this version. A fork may fill them all the same."""
    is_lacking = {
        "gas": version >= (0, 9, 8),
        "brake": version >= (0, 11) or (car or "").partition("_")[0] in MAKES_WITHOUT_BRAKE,
    }
    return {name for name in is_lacking if is_lacking[name]}


def _first_set(values: np.ndarray) -> int:
    """The first row with a number other than zero; the number of rows if there is none."""
    is_set = np.abs(values) > 0
    return int(is_set.argmax()) if is_set.any() else len(values)


def _nulled(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    return np.where(where, np.nan, values) if where.any() else values


def is_place(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    return (np.abs(latitude) <= 90) & (np.abs(longitude) <= 180) & ((latitude != 0) | (longitude != 0))
