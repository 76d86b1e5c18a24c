"""From the driver's keypoints to the 96 pose channels. No row depends on a later one.

Keypoints are an array (frames, 17, 3) of x, y and confidence, with x and y as shares of the whole frame, and NaN
where nobody is seen.
"""

import numpy as np
import polars as pl

KEYPOINTS = (
    "nose",
    *(
        f"{side}_{part}"
        for part in ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
        for side in ("left", "right")
    ),
)
"""COCO's 17, in its order."""

KINEMATICS = {
    "head_yaw": "the nose's offset from the middle of the ears along x, in shoulder widths",
    "head_pitch": "the same along y",
    "head_turn": "how far head_yaw is from its running median",
    **{
        f"{side}_hand_{name}": meaning.format(side)
        for side in ("left", "right")
        for name, meaning in (
            ("x", "the {} wrist's x, where it is seen"),
            ("y", "the {} wrist's y, where it is seen"),
            ("rest_distance", "how far the {} wrist is from its running median, in shares of the frame"),
        )
    },
    "shoulder_centre_x": "x of the middle of the shoulders",
    "shoulder_centre_y": "y of the middle of the shoulders",
}
POSITIONS = tuple(f"{point}_{value}" for point in KEYPOINTS for value in ("x", "y", "confidence"))
MOTIONS = tuple(f"{point}_d{axis}" for point in KEYPOINTS for axis in "xy")
POSE_CHANNELS = (*POSITIONS, *MOTIONS, *KINEMATICS)

MIN_CONFIDENCE = 0.3
"""A keypoint under this is a guess, and counts as missing in the kinematic channels."""
MIN_SHOULDER_WIDTH = 0.02
MAX_MOTION_GAP_S = 1.0


def running_median(values: np.ndarray, counted: np.ndarray, min_frames: int) -> np.ndarray:
    """At each frame, the median of the counted, known values so far; NaN until there are `min_frames` of them."""
    counted = counted & ~np.isnan(values)
    known = pl.Series(values[counted])
    if len(known) < min_frames:
        return np.full(len(values), np.nan)
    medians = known.rolling_median(len(known), min_samples=min_frames).to_numpy()
    return np.concatenate([[np.nan], medians])[np.cumsum(counted)]


def kinematics(keypoints: np.ndarray, moving: np.ndarray | None = None, min_frames: int = 25) -> np.ndarray:
    """The 11 kinematic channels, float32 (frames, 11).

    The references are running medians over the frames in which the car is `moving` (all, by default). To let earlier
    drives help, put their frames in front and drop their rows from the result.
    """
    counted = np.ones(len(keypoints), bool) if moving is None else moving
    seen = np.where(keypoints[:, :, 2:] >= MIN_CONFIDENCE, keypoints[:, :, :2], np.nan).astype(np.float64)
    point = dict(zip(KEYPOINTS, seen.transpose(1, 2, 0), strict=True))

    def deviation(values: np.ndarray) -> np.ndarray:
        return values - running_median(values, counted, min_frames)

    width = np.hypot(*(point["left_shoulder"] - point["right_shoulder"]))
    # A turned head hides one ear; fmin and fmax then both give the other.
    ears = (np.fmin(point["left_ear"], point["right_ear"]) + np.fmax(point["left_ear"], point["right_ear"])) / 2
    yaw, pitch = (point["nose"] - ears) / np.maximum(width, MIN_SHOULDER_WIDTH)
    channels = [yaw, pitch, np.abs(deviation(yaw))]
    for x, y in (point["left_wrist"], point["right_wrist"]):
        channels += [x, y, np.hypot(deviation(x), deviation(y))]
    channels += list((point["left_shoulder"] + point["right_shoulder"]) / 2)
    return np.stack(channels, axis=1).astype(np.float32)


def pose_channels(time_s: np.ndarray, keypoints: np.ndarray, moving: np.ndarray | None = None) -> np.ndarray:
    """POSE_CHANNELS, float32 (frames, 96). Motion is the change since the frame before, and is NaN after a gap."""
    motion = np.diff(keypoints[:, :, :2], axis=0, prepend=np.nan)
    motion[np.diff(time_s, prepend=-np.inf) > MAX_MOTION_GAP_S + 1e-6] = np.nan
    parts = (keypoints.reshape(-1, len(POSITIONS)), motion.reshape(-1, len(MOTIONS)), kinematics(keypoints, moving))
    return np.concatenate(parts, axis=1, dtype=np.float32)
