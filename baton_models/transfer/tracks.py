"""A version's stretches on the study's grid: the driver's kinematics beside the car's signals."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from baton_models.loader.benchmark import Benchmark
from baton_models.loader.features import latest_rows, read_feature
from baton_models.schema.kinematics import KEYPOINTS, POSITIONS, kinematics
from baton_models.schema.tasks import INPUT_SETS
from baton_models.store.grid import read_grid
from baton_models.support.errors import BatonError
from baton_models.support.files import read_table
from baton_models.transfer.plan import HZ, SCHEME, SIGNALS

CHANNELS = INPUT_SETS[SIGNALS]
MAX_POSE_AGE_S = 0.25
REFERENCE_FRAMES = 25
EARLIER_FRAMES = 60 * HZ
"""How much of a device's earlier routes starts a reference off. More would outvote a seat that has been moved."""
_FLAGS = ("cc_latActive", "cruiseState_enabled")


@dataclass(frozen=True)
class Track:
    """One stretch. Each array has a row for each frame."""

    route_id: str
    contributor_id: str
    device: str
    part: str
    time_s: np.ndarray
    kinematics: np.ndarray
    signals: np.ndarray
    """CHANNELS."""
    engaged: np.ndarray


def pose_feature(bench: Benchmark) -> str:
    """The name of the version's pose at the study's rate; of several, the default model's."""
    names = [name for name in bench.features() if name.startswith("pose.") and name.endswith((f".{HZ}hz", f"-{HZ}hz"))]
    if not names:
        raise BatonError(f"{bench.info.name} has no pose at {HZ} Hz; run `baton features --only pose --pose-rate {HZ}`")
    return names[0]


def read_tracks(bench: Benchmark, pose: str, devices: Mapping[str, Sequence[str]]) -> Iterator[Track]:
    """`devices` lists each one's routes, oldest first. Routes without pose, or without a part, are left out."""
    bench.info.require_scheme(SCHEME)
    parts = dict(bench.folder.splits().filter(scheme=SCHEME).select("route_id", "part").rows())
    people = dict(bench.routes.select("route_id", "contributor_id").rows())
    usable = set(bench.feature_routes(pose)).intersection(parts)
    for device, route_ids in sorted(devices.items()):
        earlier = np.empty((0, len(KEYPOINTS), 3), np.float32)
        for route_id in filter(usable.__contains__, route_ids):
            time_s, grid, starts = _on_grid(bench, route_id)
            signals, engaged = grid[:, : len(CHANNELS)], (grid[:, len(CHANNELS) :] == 1).any(axis=1)
            keypoints = _keypoints(bench, pose, route_id, time_s)
            moving = signals[:, CHANNELS.index("vEgo")] >= bench.info.recipe.actions.stopped_speed
            counted = np.concatenate([np.ones(len(earlier), bool), moving & ~np.isnan(keypoints).all(axis=(1, 2))])
            frames = np.concatenate([earlier, keypoints])
            channels = kinematics(frames, counted, REFERENCE_FRAMES)[len(earlier) :]
            earlier = frames[counted][-EARLIER_FRAMES:]
            for arrays in zip(*(np.split(one, starts) for one in (time_s, channels, signals, engaged)), strict=True):
                yield Track(route_id, people[route_id], device, parts[route_id], *arrays)


def _on_grid(bench: Benchmark, route_id: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The frames' times, their signals and flags, and the frame at which each stretch but the first starts."""
    grid_hz, times, points = bench.info.recipe.signals.grid_hz, [], []
    for stretch in read_table(bench.folder.file("stretches", route_id)).iter_rows(named=True):
        frames = np.arange((stretch["points"] - 1) * HZ // grid_hz + 1)
        times.append(stretch["start_s"] + frames / HZ)
        points.append(stretch["first_point"] + frames * grid_hz // HZ)
    grid = read_grid(bench.folder.file("grid", route_id), [*CHANNELS, *_FLAGS])
    return np.concatenate(times), grid[np.concatenate(points)], np.cumsum([len(own) for own in times[:-1]], dtype=int)


def _keypoints(bench: Benchmark, pose: str, route_id: str, time_s: np.ndarray) -> np.ndarray:
    stored = read_feature(bench.folder, pose, route_id)
    # Row -1 is where no row is recent.
    values = np.vstack([stored.select(POSITIONS).to_numpy(), np.full((1, len(POSITIONS)), np.nan, np.float32)])
    return values[latest_rows(stored["time_s"].to_numpy(), time_s, MAX_POSE_AGE_S)].reshape(len(time_s), -1, 3)
