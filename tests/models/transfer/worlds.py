"""Small worlds in which it is known what can be learnt, and from where."""

import numpy as np

from baton_assets.recordings.simulator.curves import pulses, wander
from baton_models.schema.kinematics import KEYPOINTS, kinematics
from baton_models.transfer.aide import Corpus, clip_channels
from baton_models.transfer.plan import Plan, Size, Thresholds
from baton_models.transfer.rows import build_rows
from baton_models.transfer.study import Study
from baton_models.transfer.tracks import CHANNELS, Track

NOSE, SHOULDERS, WRIST = 0, [5, 6], 9
FIDGETING = (([NOSE], 1), ([WRIST], 1), ([10], 0), ([10], 1))
AT_REST = np.tile([0.6, 0.3, 1.0], (len(KEYPOINTS), 1))
AT_REST[[5, 6, 9, 10], :2] = [(0.7, 0.45), (0.5, 0.45), (0.7, 0.7), (0.6, 0.7)]
SMALL = Size(width=24, pretraining_epochs=12, epochs=10, batch=64, learning_rate=1e-2)


def body(rng, seconds, between_s, cue, seat):
    """Keypoints at 10 Hz. About every `between_s` the driver reaches, and as often looks aside.

    With a `cue`, the shoulders sink by so much in the 3 s before a reach, and slide in those before a look. Other
    joints fidget, which means nothing.
    """
    frames, time_s = seconds * 10, np.arange(seconds * 10) / 10
    pause_s = 3 if cue else 0
    points = np.tile(AT_REST, (frames, 1, 1))
    for point, reach, axis in ((WRIST, 0.15, 1), (NOSE, 0.04, 0)):
        onsets = np.cumsum(pause_s + rng.exponential(between_s - pause_s, seconds))
        points[:, point, 0] += reach * np.minimum(pulses(frames, onsets, 0.8), 1)
        to_go_s = onsets[np.searchsorted(onsets, time_s)] - time_s
        points[:, SHOULDERS, axis] += cue * np.maximum(1 - to_go_s / 3, 0)[:, None]
    for point, axis in FIDGETING:
        points[:, point, axis] += 0.004 * wander(rng, frames, 2)[:, None]
    points[..., :2] += seat + rng.normal(0, 0.0005, (frames, len(KEYPOINTS), 2))
    return points


def fleet(seconds, cue, between_s=lambda seat: 10, seed=1):
    """`seconds` gives the length of each device's one route, part by part. Assistance is on for every other 70 s."""
    rng, tracks = np.random.default_rng(seed), []
    for part, lengths in seconds.items():
        for length, seat in zip(lengths, np.linspace(-0.02, 0.02, len(lengths)), strict=True):
            name, time_s = f"d{len(tracks)}", np.arange(length * 10) / 10
            channels = kinematics(body(rng, length, between_s(seat), cue, seat))
            signals = np.ones((len(time_s), len(CHANNELS)), np.float32)
            tracks.append(Track(name, name, name, part, time_s, channels, signals, time_s // 70 % 2 == 0))
    return build_rows(tracks, Thresholds())


def corpus(cue, noise=False, clips=1200):
    rng = np.random.default_rng(2)
    long = body(rng, clips * 3, 6, cue, 0).reshape(clips, 30, -1, 3)
    long[..., :2] += rng.uniform(-0.02, 0.02, (clips, 1, 1, 2))
    channels = np.stack([clip_channels(clip[np.ceil(np.arange(44) * 10 / 15 - 0.01).astype(int)]) for clip in long])
    if noise:
        channels = rng.standard_normal(channels.shape, np.float32)
    return Corpus(
        dict(zip(("train", "val", "test"), np.split(channels, [clips - 200, clips - 100]), strict=True)), True
    )


def plan_for(rows, second, size=SMALL):
    hashes = {"rows_sha256": rows.sha256(), "corpus_sha256": second.sha256()}
    return Plan(version="v", revision=1, pose="p", simulated_drives=True, simulated_corpus=True, size=size, **hashes)


def study(folder, rows, second, size=SMALL):
    return Study(folder, plan_for(rows, second, size), rows, second).run()
