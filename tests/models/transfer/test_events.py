"""The events and their labels, against a literal reading of their definition."""

import numpy as np
import pytest

from baton_assets.recordings.simulator import Route, simulate_drive
from baton_assets.recordings.simulator.curves import wander
from baton_assets.recordings.simulator.pose import simulate_pose
from baton_models.schema.kinematics import kinematics
from baton_models.transfer.events import AWAY, REST, UNKNOWN, label, states
from baton_models.transfer.plan import EVENTS, Thresholds

LIMBS = {"hand_leave": ([5, 8], REST, AWAY), "hand_return": ([5, 8], AWAY, REST), "head_turn_onset": ([2], REST, AWAY)}


def literal_states(distance, low, high):
    state, found = UNKNOWN, []
    for frame in range(len(distance)):
        if frame >= 2 and all(distance[frame - 2 : frame + 1] < low):
            state = REST
        if frame >= 2 and all(distance[frame - 2 : frame + 1] > high):
            state = AWAY
        if frame >= 4 and all(np.isnan(distance[frame - 4 : frame + 1])):
            state = UNKNOWN
        found.append(state)
    return found


@pytest.mark.parametrize("event", EVENTS)
def test_labels_follow_the_definition(event):
    rng, frames = np.random.default_rng(0), 1500
    channels = np.column_stack([0.06 + 0.05 * wander(rng, frames, 2) for _ in range(11)])
    channels[np.column_stack([wander(rng, frames, 0.6) > 1.7 for _ in range(11)])] = np.nan
    columns, before, after = LIMBS[event]
    bounds = (0.06, 0.11) if event == "head_turn_onset" else (0.04, 0.08)
    limbs = {column: literal_states(channels[:, column], *bounds) for column in columns}

    def wait(now):
        if now + 30 >= frames or not any(
            own[now] == before and not np.isnan(channels[now, column]) and UNKNOWN not in own[now : now + 31]
            for column, own in limbs.items()
        ):
            return -1
        coming = [k for k in range(30) for own in limbs.values() if own[now + k : now + k + 2] == [before, after]]
        return min(coming, default=30) // 5

    expected = [wait(now) for now in range(frames)]
    assert set(expected) == set(range(-1, 7))
    assert label(channels, event, Thresholds()).wait.tolist() == expected


def test_the_events_are_the_simulated_drivers_own():
    drive = simulate_drive(Route(seed=(5,), vehicle_hz=10))
    state = states(kinematics(simulate_pose(drive))[:, 5], Thresholds().hand, Thresholds())
    found = np.flatnonzero((state[:-1] == REST) & (state[1:] == AWAY))
    true = np.flatnonzero(np.diff(1 * (drive.state.cabin.hands_off[:, 0] > 0.5)) == 1)
    near = np.abs(found[:, None] - true) <= 5
    assert len(true) > 10 and near.any(axis=0).mean() > 0.8 and near.any(axis=1).mean() > 0.8
