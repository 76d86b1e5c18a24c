"""A small version in which each takeover shows in exactly one stream, so that one fit tests every stream."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from baton_models import Examples, Job, RunSpec
from baton_models.schema.recipe import Recipe
from baton_models.store.feature_tables import to_frame
from baton_models.store.folder import VersionFolder
from baton_models.support.files import write_table
from baton_models.training.registry import find_model
from tests.drives import drive
from tests.version_folders import build_version

SECONDS, EPISODE_S = 218, 12
CUES = ("vEgo", "steeringTorque", "laneLeft_y", "leadOne_dRel", "face_yaw", "gyro_z")
"""A channel of each group of signals."""
FEATURES = {"video_road": 6, "video_cabin": 4, "pose": 96}
CARRIERS = (*CUES, *FEATURES)


def carrier(route_id, time_s):
    """Which stream announces the takeover that ends this instant's episode. They take turns."""
    return (int(route_id[1:], 16) + (np.asarray(time_s) // (2 * EPISODE_S)).astype(int)) % len(CARRIERS)


def cue(route_id, name, time_s):
    return (time_s % (2 * EPISODE_S) > 2 * EPISODE_S - 3.4) & (carrier(route_id, time_s) == CARRIERS.index(name))


def planted_drive(number):
    """Episodes of 12 s. No driver input precedes a takeover, and every fifth route lacks a channel."""
    streams = drive(number, SECONDS, episode_s=(EPISODE_S, EPISODE_S), cue=0)
    for stream, rows in streams.items():
        time_s = rows["time_s"].to_numpy()
        cued = [
            pl.col(name) + 8 * rows[name].std() * cue(f"r{number:x}", name, time_s) for name in CUES if name in rows
        ]
        streams[stream] = rows.with_columns(cued).with_columns(pl.col("^.*Pressed$") * 0).cast(rows.schema)
    if number % 5 == 0:
        streams["imu"] = streams["imu"].with_columns(accel_x=pl.lit(None, pl.Float32))
    return streams


def build_planted(path):
    recipe = Recipe(splits={"shares": (0.6, 0.15, 0.25)}, windows={"horizons_s": (3,)})
    build_version(path, 18, 1, planted_drive, recipe)
    folder, rng = VersionFolder(path), np.random.default_rng(0)
    time_s = np.arange(4, 2 * SECONDS) / 2
    for route_id in folder.routes()["route_id"]:
        for name, width in FEATURES.items():
            values = rng.normal(size=(len(time_s), width)) + 15 * cue(route_id, name, time_s)[:, None]
            values[rng.random(len(time_s)) < 0.02] = np.nan
            write_table(folder.file(f"features/{name}", route_id), to_frame(name, time_s, values))
    return path


def examples(bench, spec, part):
    return Examples(bench, spec, bench.windows(part=part, sampling=spec.sampling, **spec.window_choice))


def job(bench, model, task="takeover", **choices):
    spec = RunSpec(model=model, task=task, quick=True, sampling="continuous", **choices)
    return Job(spec, 42, examples(bench, spec, "train"), examples(bench, spec, "val"))


def shuffled(given):
    return replace(given, windows=given.windows.with_columns(pl.col("label").shuffle(seed=0)))


@cache
def fitted(bench, model, features=None, task="takeover"):
    """A fit that several tests share, with its test windows."""
    options = {} if features is None else {"features": features}
    one = job(bench, model, task, options=options | ({"context_s": 3} if model.startswith("lcat") else {}))
    return find_model(model).fit(one), examples(bench, one.spec, "test")


def predict(fit, test):
    return find_model(test.spec.model).predict(fit, test.blind()).ravel()


def auroc_by_carrier(test, scores):
    """Per stream, how well the takeovers that it alone announces are told from the negatives."""
    carriers = np.array([carrier(*row) for row in test.windows.select("route_id", "end_s").rows()])
    chosen = {name: (test.labels == 0) | (carriers == number) for number, name in enumerate(CARRIERS)}
    return {name: roc_auc_score(test.labels[own], scores[own]) for name, own in chosen.items()}
