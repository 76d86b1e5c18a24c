"""The driver's 17 COCO keypoints, as a pose model would find them in the cabin video."""

import numpy as np

from baton_assets.recordings.simulator.curves import wander
from baton_assets.recordings.simulator.drive import Drive
from baton_assets.recordings.simulator.plan import keyed

# x, y and confidence of a driver in a left-hand-drive car, who faces the camera with both hands on the wheel.
_AT_REST = np.array(
    [
        *[(0.630, 0.31, 0.95), (0.645, 0.28, 0.95), (0.615, 0.28, 0.95), (0.665, 0.29, 0.85), (0.595, 0.29, 0.85)],
        *[(0.720, 0.45, 0.95), (0.550, 0.45, 0.95), (0.770, 0.60, 0.80), (0.520, 0.61, 0.80)],
        *[(0.780, 0.70, 0.80), (0.640, 0.71, 0.80), (0.700, 0.82, 0.50), (0.580, 0.82, 0.50)],
        *[(0.740, 0.92, 0.20), (0.600, 0.92, 0.20), (0.740, 0.98, 0.10), (0.600, 0.98, 0.10)],
    ]
)
FACE, EARS, SHOULDERS, ELBOWS, WRISTS = [0, 1, 2], [3, 4], [5, 6], [7, 8], [9, 10]
_TO_LAP = np.array([(-0.05, 0.15), (-0.10, 0.13)])
_TO_BUTTON = np.array([0.045, -0.05])


def simulate_pose(drive: Drive) -> np.ndarray:
    """(steps, 17, 3): x and y as shares of the frame, and confidence. NaN where nobody is seen."""
    cabin, driver = drive.state.cabin, drive.route.driver
    rng = keyed("pose", *drive.route.seed)
    steps = len(cabin.seen)
    pose = np.tile(_AT_REST.astype(np.float32), (steps, 1, 1))
    x, y = pose[..., 0], pose[..., 1]

    for hand, (elbow, wrist) in enumerate(zip(ELBOWS, WRISTS, strict=True)):
        away = cabin.hands_off[:, hand, None] * _TO_LAP[hand]
        pose[:, wrist, :2] += away + 0.08 * cabin.lead_ins[:, hand, None] * _TO_LAP[hand]
        pose[:, elbow, :2] += 0.4 * away + 0.15 * cabin.lead_ins[:, hand, None] * _TO_LAP[hand]
    pose[:, WRISTS[1], :2] += cabin.reach[:, None] * _TO_BUTTON
    x[:, FACE] += (0.04 * cabin.head_yaw + 0.004 * cabin.lead_ins[:, 2])[:, None]
    x[:, SHOULDERS] += 0.012 * cabin.lead_ins[:, 2, None]
    y[:, FACE] -= 0.04 * cabin.head_pitch[:, None]
    y[:, FACE + EARS + SHOULDERS] += (0.008 * cabin.settled - 0.015 * cabin.alert)[:, None]

    seat = keyed(f"{driver.device} seat")
    sway = 0.004 * np.column_stack([wander(rng, steps, 8), wander(rng, steps, 8)])
    pose[..., :2] += seat.normal(0, 0.015, 2) + seat.normal(0, 0.003, (17, 2)) + sway[:, None]
    pose += rng.standard_normal(pose.shape, np.float32) * np.array([0.002, 0.002, 0.02], np.float32)
    if driver.right_hand_drive:
        # A mirror image, in which each left keypoint is the right one.
        pose = pose[:, [0, *(index + (1 if index % 2 else -1) for index in range(1, 17))]]
        pose[..., 0] = 1 - pose[..., 0]
    pose[~cabin.seen] = np.nan
    return np.clip(pose, 0, 1)
