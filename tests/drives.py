"""Small synthetic drives, as frames and as CSV bundles."""

import json
import shutil

import numpy as np
import polars as pl

from baton_models.schema.channels import STREAMS
from baton_models.tables import TABLES


def drive(seed, seconds=240, hz=10, episode_s=(12, 30), cue=1.0):
    """Five streams of noise. Control changes hands every `episode_s`, and `face_yaw` hints at it 3 s ahead."""
    rng = np.random.default_rng(seed)
    changes = np.cumsum(rng.uniform(*episode_s, size=int(seconds / episode_s[0]) + 1))
    streams = {}
    for name, channels in STREAMS.items():
        time_s = np.arange(int(seconds * hz)) / hz
        following = np.searchsorted(changes, time_s)
        columns = {"time_s": time_s}
        for channel in channels:
            slow = np.interp(time_s, np.arange(seconds + 1), rng.uniform(size=seconds + 1))
            columns[channel.name] = (slow > 0.9).astype(int) if channel.discrete else slow.round(4)
        if name == "vehicle_dynamics":
            columns["vEgo"] = 20 * columns["vEgo"]
            columns["aEgo"] = 1.4 * columns["aEgo"] - 0.7
            columns["steeringAngleDeg"] = 26 * columns["steeringAngleDeg"] - 13
            columns["cc_latActive"] = columns["cruiseState_enabled"] = following % 2
        if name == "driver_state":
            columns["face_yaw"] = columns["face_yaw"] + 0.3 * cue * (changes[following] - time_s <= 3.1)
        streams[name] = TABLES[name].conform(pl.DataFrame(columns))
    return streams


def write_bundle(root, device, route, streams, car="TOYOTA_RAV4"):
    folder = root / car / device / route
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in streams.items():
        states = [
            pl.col(channel.name).replace_strict(dict(enumerate(channel.states)), return_dtype=pl.String)
            for channel in STREAMS[name]
            if channel.states
        ]
        frame.with_columns(states).write_csv(folder / f"{name}.csv")
    (folder / "metadata.json").write_text(json.dumps({"dongle_id": device, "route_id": route, "car_model": car}))
    return folder


def write_unnamed(folder, seed, seconds, dongle_id=None):
    """A bundle whose path need say nothing of it, in place of whatever was there."""
    shutil.rmtree(folder, ignore_errors=True)
    write_bundle(folder, "", "", drive(seed, seconds), car="")
    (folder / "metadata.json").unlink()
    if dongle_id:
        (folder / "metadata.json").write_text(json.dumps({"dongle_id": dongle_id}))
    return folder


CARS = ("TOYOTA_RAV4", "HONDA_CIVIC", "KIA_EV6", "SUBARU_OUTBACK")


def device(number):
    return f"abcdef{number:010x}"


def route_name(number):
    return f"{number:08x}--aaaaaaaaaa"


def write_fleet(root, devices=range(4), routes=range(2), **options):
    for number in devices:
        for route in routes:
            streams = drive(1000 * number + route, **options)
            write_bundle(root, device(number), route_name(route), streams, CARS[number % len(CARS)])
    return root
