"""Video and pose features, as if computed elsewhere. They see some of a drive's truth that its signals don't."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from baton_assets.recordings.simulator.curves import HZ, ahead, eased, trailing, wander
from baton_assets.recordings.simulator.drive import Drive
from baton_assets.recordings.simulator.layout import source_name
from baton_assets.recordings.simulator.plan import keyed
from baton_assets.recordings.simulator.pose import simulate_pose
from baton_models.support.files import atomic

FEATURES_FOLDER = "features"
WIDTH = 32
_CLIP_S, _CLIP_STEP_S = 2.0, 0.5


class FeatureFile(NamedTuple):
    device: str
    name: str
    """The route's `Source.name`."""
    feature: str
    """`video_road`, `video_cabin` or `pose`."""
    path: Path


def feature_files(folder: Path) -> list[FeatureFile]:
    """The features of the routes that have been written to a fleet's folder."""
    root = folder / FEATURES_FOLDER
    places = [(path.parent.relative_to(root).parts, path) for path in sorted(root.glob("*/*/**/*.npz"))]
    return [FeatureFile(device, "/".join(name), path.stem, path) for (device, *name), path in places]


def simulate_features(drive: Drive) -> dict[str, dict[str, np.ndarray]]:
    """The arrays of each feature's file. There are no rows in the route's gaps."""
    frames = np.flatnonzero(drive.recorded)
    clips = frames[(frames >= _CLIP_S * HZ) & (frames % round(_CLIP_STEP_S * HZ) == 0)]
    return {
        "video_road": {"timestamps": clips / HZ, "features": _encode(drive, "road", _road_view(drive), clips)},
        "video_cabin": {"timestamps": clips / HZ, "features": _encode(drive, "cabin", _cabin_view(drive), clips)},
        "pose": {"timestamps": frames / HZ, "keypoints": simulate_pose(drive)[frames].astype(np.float16)},
    }


def write_features(drive: Drive, folder: Path) -> None:
    place = folder / FEATURES_FOLDER / drive.route.driver.device / source_name(drive.route)
    for feature, arrays in simulate_features(drive).items():
        with atomic(place / f"{feature}.npz") as scratch, scratch.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)


def _road_view(drive: Drive) -> list[np.ndarray]:
    """The camera sees each scene coming, some seconds before the car reacts to it."""
    road, steps = drive.state.road, len(drive.state.speed)
    coming = [eased(scenes.during(steps, 1 + 2 * scenes.severity, 6), 6) for scenes in road.scenes.values()]
    return [
        *coming,
        drive.state.speed / 15 - 1,
        eased(road.limit, 6) / 10 - 2,
        3 * (ahead(road.lanes, 2) - 0.8),
        np.tanh(100 * ahead(road.curvature, 2)),
        20 / (10 + drive.state.lead_distance),
        np.minimum(drive.state.control.ease, 2),
    ]


def _cabin_view(drive: Drive) -> list[np.ndarray]:
    cabin = drive.state.cabin
    cues = [2 * cabin.alert, 2 * cabin.settled, 2 * cabin.reach, 2 * cabin.head_yaw, 4 * cabin.head_pitch]
    return [*cues, *cabin.hands_off.T, 1.0 * ~cabin.seen]


def _encode(drive: Drive, camera: str, view: list[np.ndarray], clips: np.ndarray) -> np.ndarray:
    """A frozen encoder: the same random mix for every fleet, of the view and of light and scenery that cycle."""
    rng = keyed(f"{camera} video", *drive.route.seed)
    steps = len(drive.recorded)
    phases = [2 * np.pi * np.arange(steps) / (period_s * HZ) + rng.uniform(0, 7) for period_s in (11, 23)]
    scenery = [0.7 * wave(phase) for phase in phases for wave in (np.sin, np.cos)] + [0.5 * wander(rng, steps, 30)]
    seen = trailing(np.column_stack([*view, *scenery]), _CLIP_S)[clips]
    mix = keyed(f"{camera} encoder").normal(0, 0.25, (seen.shape[1], WIDTH))
    mounting = keyed(f"{drive.route.driver.device} {camera}").normal(0, 0.15, WIDTH)
    # einsum adds in one fixed order; a BLAS product's order depends on its threads.
    mixed = np.einsum("cs,sw->cw", seen, mix)
    return (np.tanh(mixed) + mounting + rng.normal(0, 0.04, mixed.shape)).astype(np.float16)
