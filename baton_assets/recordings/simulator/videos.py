"""Tiny road and cabin videos, drawn from a drive's state."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from baton_assets.recordings.simulator.curves import HZ
from baton_assets.recordings.simulator.drive import Drive
from baton_assets.recordings.simulator.pose import simulate_pose
from baton_assets.video.encoding import write_mp4
from baton_assets.video.sampling import TimedFrames

WIDTH, HEIGHT, FPS = 128, 80, 20
_HORIZON = 0.45
_Y, _X = (np.arange(HEIGHT)[:, None] + 0.5) / HEIGHT, (np.arange(WIDTH) + 0.5) / WIDTH
_BONES = np.array([(5, 6), (5, 7), (7, 9), (6, 8), (8, 10), (5, 11), (6, 12), (11, 12)])


def write_videos(drive: Drive, folder: Path) -> None:
    _write(_road_pictures(drive), folder / "qcamera.mp4")
    _write(_cabin_pictures(drive), folder / "dcamera.mp4")
    if drive.route.fault == "damaged_video":
        _damage(folder / "qcamera.mp4")


def _write(pictures: Iterator[np.ndarray], path: Path) -> None:
    """Each grey picture is one step of the drive, shown for as many frames as that lasts."""

    def frames() -> TimedFrames:
        planes = np.full((HEIGHT * 3 // 2, WIDTH), 128, np.uint8)
        for step, picture in enumerate(pictures):
            planes[:HEIGHT] = picture
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            yield from ((step / HZ + repeat / FPS, frame) for repeat in range(FPS // HZ))

    write_mp4(path, frames(), {"preset": "ultrafast", "crf": "26", "g": str(FPS), "threads": "1"})


def _damage(path: Path) -> None:
    """Wipe a run of frames in the middle. The index at the file's end stays whole, so the file still opens."""
    content = bytearray(path.read_bytes())
    length = len(content) // 10
    content[4 * length : 5 * length] = bytes(length)
    path.write_bytes(content)


def _road_pictures(drive: Drive) -> Iterator[np.ndarray]:
    state, road = drive.state, drive.state.road
    travelled = np.cumsum(state.speed) / HZ
    roadworks = road.scenes["roadworks"].during(len(travelled), early_s=4) > 0
    ground = _Y > _HORIZON
    depth = 1.5 / np.maximum(_Y - _HORIZON, 0.01)
    sideways = (_X - 0.5) * depth * WIDTH / HEIGHT
    backdrop = np.broadcast_to(np.where(ground, 120, 200), (HEIGHT, WIDTH)).astype(np.uint8)
    for step in range(len(travelled) - 1):
        across = sideways + road.curvature[step] * depth**2 / 2
        off_centre, dashes = np.abs(across), ground & ((depth + travelled[step]) % 9 < 4)
        picture = backdrop.copy()
        picture[ground & (off_centre < 5.4)] = 60
        picture[dashes & (np.abs(off_centre - 1.8) < 0.12)] = 60 + 175 * road.lanes[step]
        if roadworks[step]:
            picture[dashes & (np.abs(across - 2.8) < 0.5)] = 235
        if (distance := state.lead_distance[step]) < 100:
            middle = 0.5 - road.curvature[step] * distance / 2 * HEIGHT / WIDTH
            picture[ground & (depth > distance) & (depth < 4 * distance) & (np.abs(_X - middle) < 0.6 / distance)] = 20
        yield picture


def _cabin_pictures(drive: Drive) -> Iterator[np.ndarray]:
    along = np.linspace(0, 1, 32)[:, None, None]
    for pose in simulate_pose(drive)[:-1, :, :2]:
        picture = np.full((HEIGHT, WIDTH), 45, np.uint8)
        if not np.isnan(pose).any():
            head_x, head_y = pose[3:5].mean(axis=0)
            picture[((_X - head_x) / 0.05) ** 2 + ((_Y - head_y - 0.01) / 0.1) ** 2 < 1] = 200
            limbs = (pose[_BONES[:, 0]] * along + pose[_BONES[:, 1]] * (1 - along)).reshape(-1, 2)
            for points, shade in ((limbs, 170), (pose[:3], 30)):
                columns, rows = (points * (WIDTH - 2, HEIGHT - 2)).astype(int).T
                picture[rows, columns] = picture[rows + 1, columns] = picture[rows, columns + 1] = shade
        yield picture
