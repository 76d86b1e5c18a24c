"""A small second cabin corpus in AIDE's layout, for the transfer study. It has keypoints, and no picture or label."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from baton_assets.recordings.simulator.curves import HZ
from baton_assets.recordings.simulator.drive import simulate_drive
from baton_assets.recordings.simulator.plan import Driver, Route, keyed
from baton_assets.recordings.simulator.pose import simulate_pose
from baton_models.support.files import write_text
from baton_models.transfer.aide import DATASET, FPS, FRAME_PIXELS, HALPE_POINTS, LISTS, SIMULATED

CLIP_S = 3
CLIPS_PER_DRIVER = 60
_SHARES = (0.65, 0.15, 0.2)


def simulate_clips(drivers: int = 12) -> Iterator[np.ndarray]:
    """Keypoints (45, 17, 3) of drivers who are in no fleet. As in AIDE, about half of the clips show some activity."""
    for number in range(drivers):
        rng = keyed("aide", number)
        driver = Driver(device=f"aide {number}", stack="never_assisted")
        drive = simulate_drive(Route(seed=(*b"aide", number), driver=driver, vehicle_hz=1))
        pose, cabin = simulate_pose(drive), drive.state.cabin
        active = np.column_stack([cabin.hands_off > 0.5, np.abs(cabin.head_yaw) > 0.3])
        onsets = np.flatnonzero((active[1:] & ~active[:-1]).any(axis=1))
        at_onsets = rng.choice(onsets, CLIPS_PER_DRIVER // 2) - rng.integers(HZ, CLIP_S * HZ, CLIPS_PER_DRIVER // 2)
        anywhere = rng.integers(0, len(pose), CLIPS_PER_DRIVER // 2)
        for start in np.clip(np.append(at_onsets, anywhere), 0, len(pose) - CLIP_S * HZ - 1):
            step, share = np.divmod(start + np.arange(CLIP_S * FPS) * HZ / FPS, 1)
            before, after = pose[step.astype(int)], pose[step.astype(int) + 1]
            yield before + (after - before) * share[:, None, None]


def write_corpus(folder: Path, clips: Sequence[np.ndarray]) -> None:
    annotations = folder / DATASET / "annotation"
    write_text(annotations / SIMULATED, "Written by Baton's simulator. None of this is AIDE's data.\n")
    names = np.array([f"{number + 1:04d}" for number in range(len(clips))])
    for name, clip in zip(names, clips, strict=True):
        frames = [{"imgname": f"{index}.jpg", "result": _people(frame)} for index, frame in enumerate(clip)]
        (annotations / f"{name}.json").write_text(json.dumps({"pose_list": frames}))
    ends = np.round(np.cumsum(_SHARES[:-1]) * len(names)).astype(int)
    for file, own in zip(LISTS.values(), np.split(keyed("aide lists").permutation(names), ends), strict=True):
        write_text(folder / file, "0,1\n" + "".join(f"{DATASET}/{n}/,{DATASET}/annotation/{n}.json\n" for n in own))


def _people(keypoints: np.ndarray) -> list[dict[str, list[float]]]:
    """Halpe's points beyond COCO's are written with no confidence."""
    if np.isnan(keypoints).any():
        return []
    pixels = np.round(keypoints * (*FRAME_PIXELS, 1), 2).ravel().tolist()
    return [{"keypoints": pixels + [0] * (3 * HALPE_POINTS - len(pixels))}]
