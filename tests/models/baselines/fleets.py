"""A simulated fleet as a version's folder, built in memory: no recording, home or audit in between."""

from dataclasses import replace

import numpy as np
import polars as pl

from baton_assets.protocol.splits import Member, assign
from baton_assets.recordings.simulator import plan_fleet, simulate_drive, simulate_features
from baton_models.schema.kinematics import pose_channels
from baton_models.store.feature_tables import VIDEO_KINDS, to_frame
from baton_models.store.folder import VersionFolder
from baton_models.support.files import write_table
from tests.version_folders import build_version


def simulated_version(path, fleet, video_width=None, recipe=None):
    """With `video_width`, it has pose and video features, the latter projected to that width."""
    routes, folder = plan_fleet(replace(fleet, faults=False, raw_logs=0, videos=0)), VersionFolder(path)

    def make_drive(number):
        drive = simulate_drive(routes[number])
        if video_width:
            _write_features(folder, f"r{number:015x}", simulate_features(drive), video_width)
        return drive.streams

    build_version(path, len(routes), 1, make_drive, recipe)
    table = folder.routes().with_columns(
        contributor_id=pl.Series([route.driver.device for route in routes]),
        vehicle_model=pl.Series([route.car for route in routes]),
    )
    members = [Member(*row, row[0]) for row in table.select("route_id", "contributor_id", "vehicle_model").rows()]
    write_table(path / "routes.parquet", table)
    write_table(path / "splits.parquet", assign(members, {}, folder.info().recipe.splits).table)
    return path


def _write_features(folder, route_id, features, width):
    for name in VIDEO_KINDS:
        values = features[name]["features"].astype(np.float32)
        values = values @ np.random.default_rng(0).standard_normal((values.shape[1], width), np.float32)
        write_table(folder.file(f"features/{name}", route_id), to_frame(name, features[name]["timestamps"], values))
    time_s, keypoints = (features["pose"][name][::5] for name in ("timestamps", "keypoints"))
    pose = to_frame("pose", time_s, pose_channels(time_s, keypoints.astype(np.float32)))
    write_table(folder.file("features/pose", route_id), pose)
