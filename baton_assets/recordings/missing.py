"""Zeros that stand for a missing value. openpilot logs an unset number as 0, and bundles inherit that."""

from collections.abc import Mapping, Set

import numpy as np

from baton_models.schema.channels import STREAMS

_LEAD_FIGURES = ("dRel", "vRel", "aRel", "yRel", "vLead")
_LANE_LINES = ("laneLeft_prob", "laneRight_prob", "laneLeft_y", "laneRight_y")
_FACE = ("face_yaw", "face_pitch", "face_roll", "face_pos_x", "face_pos_y")
_ACCELERATION = ("accel_x", "accel_y", "accel_z")

# In a row where the first channels are all zero, which no measurement gives, the second are missing.
_UNSET_TOGETHER = (
    *(
        ((f"{lead}_status", f"{lead}_dRel"), tuple(f"{lead}_{figure}" for figure in _LEAD_FIGURES))
        for lead in ("leadOne", "leadTwo")
    ),
    *((channels, channels) for channels in (_LANE_LINES, _FACE, _ACCELERATION, ("unix_s",))),
)

_NEVER_AT_REST = {
    channel.name
    for stream, channels in STREAMS.items()
    for channel in channels
    if stream != "vehicle_dynamics" and not channel.discrete
}
"""Sensors and model outputs. A pedal or a command can truly be zero for a whole route; these can't."""

_SHOWN_BY = {
    "gas": "gasPressed",
    "brake": "brakePressed",
    "steeringTorque": "steeringPressed",
    "actuators_accel": "cs_longControlState",
}
"""Channels that can't be zero throughout if this other one is ever set."""


def known(columns: Mapping[str, np.ndarray], unfilled: Set[str]) -> dict[str, np.ndarray]:
    """A table's columns but the `unfilled`, with NaN where a row shows that its zeros were never set."""
    kept = {name: column for name, column in columns.items() if name not in unfilled}
    for signs, channels in _UNSET_TOGETHER:
        if all(name in columns for name in signs) and (is_unset := columns[signs[0]] == 0).any():
            for name in signs[1:]:
                is_unset &= columns[name] == 0
            if is_unset.any():
                kept |= {name: np.where(is_unset, np.nan, kept[name]) for name in channels if name in kept}
    return kept


def is_place(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    return (np.abs(latitude) <= 90) & (np.abs(longitude) <= 180) & ((latitude != 0) | (longitude != 0))


def filled(columns: Mapping[str, np.ndarray]) -> set[str]:
    """The columns that hold a number other than zero. The first rows settle it for most."""
    return {name for name, column in columns.items() if _has_number(column[:64]) or _has_number(column)}


def _has_number(values: np.ndarray) -> bool:
    return bool((values > 0).any() or (values < 0).any())


def unfilled(filled: Set[str], retired: Set[str]) -> set[str]:
    """The channels that a route never gives, from those `filled` anywhere in it and those that its version lacks."""
    expected = {name for name, sign in _SHOWN_BY.items() if sign in filled}
    return (_NEVER_AT_REST | expected | retired) - filled
