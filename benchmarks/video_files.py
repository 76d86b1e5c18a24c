"""Video with the size, rate and key frames of a device's. Encoding is slow, so long files repeat a short one."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from baton_assets.recordings.simulator import Fleet, plan_fleet
from baton_assets.recordings.simulator.layout import bundle_folder, route_folder
from tests.video.videos import moving_texture, write_video

FRAMES = 1200
_MINUTES = (1, 2, 4, 8, 16)
"""Ingesting samples no more of a longer video than of the last."""


def road_minute(scratch: Path) -> Path:
    """A qcamera.ts: H.264 at 526×330."""
    return write_video(scratch / "qcamera.ts", moving_texture(FRAMES, (526, 330)), bit_rate=256_000, key_step=15)


def cabin_minute(file: Path, frames: Iterable[np.ndarray] | None = None) -> Path:
    """Raw HEVC at 1928×1208, from 60 frames."""
    write_video(file, frames or moving_texture(60, (1928, 1208)), bit_rate=10_000_000, key_step=30)
    file.write_bytes(file.read_bytes() * (FRAMES // 60))
    return file


def joined_mp4(minute: Path, minutes: int, out: Path) -> Path:
    """A bundle's video: that minute's packets, again and again, in one MP4."""
    with av.open(minute) as source, av.open(out, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets = [(bytes(packet), packet.is_keyframe) for packet in source.demux(video=0) if packet.size]
        for number, (data, is_key) in enumerate(packets * minutes):
            packet = av.Packet(data)
            packet.stream, packet.is_keyframe, packet.time_base = stream, is_key, Fraction(1, 20)
            packet.pts, packet.dts, packet.duration = number, number, 1
            target.mux(packet)
    return out


def link_videos(fleet: Fleet, drives: Path, store: Path) -> None:
    """Give each written bundle that lacks them both cameras, of the length that is nearest its own."""
    if not store.exists():
        road_minute(store), cabin_minute(store / "dcamera.hevc")
    for route in plan_fleet(fleet):
        folder = route_folder(route, drives) / bundle_folder(route)
        minutes = min(_MINUTES, key=lambda n: abs(60 * n - route.duration_s))
        for minute in (store / "qcamera.ts", store / "dcamera.hevc"):
            joined, video = store / f"{minute.stem}-{minutes}.mp4", folder / f"{minute.stem}.mp4"
            if not route.raw_log and folder.exists() and not video.exists():
                video.hardlink_to(joined if joined.exists() else joined_mp4(minute, minutes, joined))
