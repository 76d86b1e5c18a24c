"""The behaviour events: a hand leaves its rest, a hand returns to it, the head starts to turn."""

from typing import NamedTuple

import numpy as np

from baton_models.schema.kinematics import KINEMATICS
from baton_models.transfer.plan import BIN, BINS, Thresholds

UNKNOWN, REST, AWAY = -1, 0, 1
NOT_AT_RISK = -1

_HANDS = ("left_hand_rest_distance", "right_hand_rest_distance")
_EVENTS = {"hand_leave": (_HANDS, REST), "hand_return": (_HANDS, AWAY), "head_turn_onset": (("head_turn",), REST)}
"""Each event's channels, and the state that it ends."""


class Labels(NamedTuple):
    wait: np.ndarray
    """The bin of the next event, BINS if none falls in the horizon, or NOT_AT_RISK."""
    nearness: np.ndarray
    """The current state: how near a hand or the head is to the event's threshold. 0 is on it."""


def states(distance: np.ndarray, bounds: tuple[float, float], thresholds: Thresholds) -> np.ndarray:
    """REST, AWAY or UNKNOWN at each frame, from the frames up to it."""
    causes = {
        REST: _for(distance < bounds[0], thresholds.held_frames),
        AWAY: _for(distance > bounds[1], thresholds.held_frames),
        UNKNOWN: _for(np.isnan(distance), thresholds.lost_frames),
    }
    settled = np.select(list(causes.values()), list(causes), UNKNOWN)
    return settled[np.maximum.accumulate(np.where(np.any(list(causes.values()), axis=0), np.arange(len(distance)), 0))]


def _for(holds: np.ndarray, frames: int) -> np.ndarray:
    """Whether it has held for the last `frames`."""
    return np.convolve(holds, np.ones(frames, int))[: len(holds)] == frames


def _until(happens: np.ndarray) -> np.ndarray:
    """From each frame, how many frames later it next happens."""
    frames = np.arange(len(happens))
    when = np.append(np.flatnonzero(happens), np.iinfo(np.int32).max)
    return when[np.searchsorted(when, frames, side="right")] - frames


def label(kinematics: np.ndarray, event: str, thresholds: Thresholds) -> Labels:
    """A hand or the head is at risk if it is in the state that the event ends, and stays in sight over the horizon.

    That is asked whether or not an event comes first, so that the rows that are kept don't favour positives. A row
    needs one hand at risk, and an event of either hand counts.
    """
    channels, ended = _EVENTS[event]
    low, high = thresholds.hand if channels == _HANDS else thresholds.head
    horizon = BIN * BINS
    whole_horizon = np.arange(len(kinematics)) + horizon < len(kinematics)
    until, nearness = np.full(len(kinematics), horizon + 1), np.full(len(kinematics), np.nan, np.float32)
    for name in channels:
        distance = kinematics[:, list(KINEMATICS).index(name)]
        state = states(distance, (low, high), thresholds)
        at_risk = (state == ended) & ~np.isnan(distance) & whole_horizon & (_until(state == UNKNOWN) > horizon)
        happens = np.append(False, (state[:-1] == ended) & (state[1:] != ended) & (state[1:] != UNKNOWN))
        until = np.minimum(until, _until(happens))
        own = (distance - high if ended == REST else low - distance) / (high - low)
        nearness = np.fmax(nearness, np.where(at_risk, own, np.nan))
    return Labels(np.where(np.isnan(nearness), NOT_AT_RISK, (until - 1) // BIN).astype(np.int8), nearness)
