"""What real-size video costs at ingest, beside decoding all of it with PyAV."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import av

from baton_assets.recordings.simulator import PAPER, write_fleet
from baton_assets.video.checking import sample_is_whole
from benchmarks.commands import baton
from benchmarks.figures import Figure, cpu_seconds
from benchmarks.video_files import link_videos

_UNIT, _PEER = "CPU s a minute of video", "decoding it"


def _decode(video: Path) -> None:
    with av.open(video) as container:
        container.streams.video[0].codec_context.thread_count = 1
        for _ in container.decode(video=0):
            pass


def _check(video: Path) -> None:
    with video.open("rb") as file:
        assert sample_is_whole(file)


def _minutes(video: Path) -> float:
    with av.open(video) as container:
        return (container.duration or 0) / av.time_base / 60


def measure(scratch: Path, large: bool) -> Iterator[Figure]:
    fleet = replace(PAPER, seed=17, faults=False, features=False, videos=0, raw_logs=0).resized(56 if large else 12)
    drives, store = scratch / "drives", scratch / "videos"
    write_fleet(fleet, drives)
    link_videos(fleet, drives, store)
    both_s = 0.0
    for name, size in (("qcamera.ts", "526×330 H.264"), ("dcamera.hevc", "1928×1208 HEVC")):
        decoding_s = cpu_seconds(partial(_decode, store / name))
        both_s += decoding_s
        yield Figure(f"checking a {name}, {size}", _UNIT, cpu_seconds(partial(_check, store / name)), decoding_s, _PEER)
        longest = max(store.glob(f"{Path(name).stem}-*.mp4"), key=_minutes)
        checking_s = cpu_seconds(partial(_check, longest)) / _minutes(longest)
        yield Figure(f"checking a long MP4, {size}", _UNIT, checking_s, decoding_s, _PEER)
    minutes = sum(map(_minutes, drives.rglob("dcamera.mp4")))
    ingest_s = cpu_seconds(lambda: baton("ingest", drives, "--consent", "simulated", "--home", scratch / "home"))
    path = f"the whole `baton ingest` of {fleet.routes} bundles with both cameras ({minutes:.0f} min, linked files)"
    yield Figure(path, _UNIT, ingest_s / minutes, both_s, _PEER, "30×")
