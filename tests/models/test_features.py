import numpy as np
import polars as pl
import pytest

from baton_models.loader import features
from baton_models.schema.kinematics import KINEMATICS, POSE_CHANNELS, kinematics, pose_channels, running_median
from baton_models.schema.recipe import Recipe
from baton_models.store.feature_tables import POSE, to_frame
from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.support.errors import UsageError
from baton_models.support.files import write_table

WIDTHS = {"video_road.a": 6, "video_cabin.a": 6, "video_cabin.b": 3, "pose": 96, "road": 14}


@pytest.fixture
def version(tmp_path):
    random = np.random.default_rng(0)
    folder = VersionFolder(tmp_path / "v[1]")
    folder.write_info(VersionInfo(name="v", simulated=True, recipe=Recipe()))
    stored = {}
    for name, width in WIDTHS.items():
        for route, rows in (("a", 60), ("b", 40), ("empty", 0)):
            time_s = np.cumsum(random.choice([0.5, 0.45, 4.0], rows, p=[0.8, 0.15, 0.05]))
            values = random.normal(size=(rows, width)).astype(np.float16).astype(np.float32)
            values[random.random(rows) < 0.2] = np.nan
            stored[name, route] = time_s, values
            write_table(folder.file(f"features/{name}", route), to_frame(name, time_s, values))
    routes = random.choice(["a", "b", "empty", "without"], 200)
    windows = pl.DataFrame(
        {"window_id": map(str, range(200)), "route_id": routes, "end_s": random.integers(0, 80, 200) / 2}
    )
    return folder, stored, windows


def literal(stored, name, route, end_s, steps):
    result = np.full((steps, WIDTHS[name]), np.nan, np.float32)
    for step in range(steps):
        instant = end_s - 0.5 * (steps - 1 - step)
        for time_s, row in zip(*stored.get((name, route), ((), ())), strict=True):
            if -1e-6 <= instant - time_s <= 2 + 1e-6:
                result[step] = row
    return result


@pytest.mark.parametrize(("name", "context_s", "steps"), [("video_road.a", None, 10), ("pose", 12, 24), ("road", 1, 2)])
def test_sequences_equal_a_literal_reading(version, name, context_s, steps):
    folder, stored, windows = version
    expected = np.stack([literal(stored, name, route, end_s, steps) for _, route, end_s in windows.rows()])
    got = features.sequences(folder, name, windows, context_s)
    assert got.shape == expected.shape and got[:].dtype == np.float32
    np.testing.assert_array_equal(got[:], expected)
    np.testing.assert_array_equal(got[np.array([7, 3])], expected[[7, 3]])
    assert features.sequences(folder, name, windows[:0], context_s)[:].shape == (0, *expected.shape[1:])


def test_pose_statistics_and_road_values(version):
    folder, stored, windows = version
    statistics, road = features.pose_statistics(folder, windows), features.road_values(folder, windows)
    assert statistics.width == 1 + 96 * 4 and statistics["window_id"].equals(windows["window_id"])
    for row, (_, route, end_s) in enumerate(windows.rows()):
        values = literal(stored, "pose", route, end_s, 10)[:, 1]
        values = values[~np.isnan(values)]
        expected = [values.mean(), values.std(), values.max(), values[-1]] if len(values) else [None] * 4
        assert [statistics[row, f"nose_y_{name}"] for name in features.POSE_STATISTICS] == pytest.approx(
            expected, abs=1e-5
        )
        lanes = literal(stored, "road", route, end_s, 1)[0, 2]
        assert road[row, "lanes"] == (None if np.isnan(lanes) else lanes)


def test_encoders_are_never_mixed(version):
    folder, _, windows = version
    assert features.feature_names(folder) == sorted(WIDTHS)
    assert features.feature_routes(folder, "video_road") == ["a", "b", "empty"]
    with pytest.raises(UsageError, match="several variants"):
        features.sequences(folder, "video_cabin", windows)
    with pytest.raises(UsageError, match="no feature"):
        features.sequences(folder, "video_road.b", windows)


def test_running_median_counts_only_known_moving_frames():
    random = np.random.default_rng(1)
    values, moving = random.normal(size=200), random.random(200) < 0.7
    values[random.random(200) < 0.2] = np.nan
    for frame, got in enumerate(running_median(values, moving, 25)):
        past = values[: frame + 1][(moving & ~np.isnan(values))[: frame + 1]]
        np.testing.assert_allclose(got, np.median(past) if len(past) >= 25 else np.nan)


@pytest.mark.parametrize("cut", [0, 1, 24, 60])
def test_pose_channels_do_not_read_later_frames(cut):
    keypoints = np.random.default_rng(2).random((100, 17, 3))
    time_s = np.arange(100) / 2
    assert list(POSE_CHANNELS) == POSE.schema.names()[1:] and len(POSE_CHANNELS) == 96
    np.testing.assert_array_equal(pose_channels(time_s[:cut], keypoints[:cut]), pose_channels(time_s, keypoints)[:cut])


def test_kinematics_see_a_turned_head_and_a_lifted_hand():
    keypoints = np.full((31, 17, 3), 0.5)
    keypoints[:, 5, 0], keypoints[:, 6, 0] = 0.6, 0.4
    keypoints[30, 0, 0] += 0.05
    keypoints[30, 9, :2] += (0.03, 0.04)
    keypoints[30, 10, 2] = 0.1
    last = dict(zip(KINEMATICS, kinematics(keypoints)[30], strict=True))
    assert (last["head_turn"], last["left_hand_rest_distance"]) == pytest.approx((0.25, 0.05))
    assert np.isnan(last["right_hand_rest_distance"])


def test_motion_does_not_bridge_a_gap():
    channels = pose_channels(np.array([0, 0.5, 60]), np.random.default_rng(3).random((3, 17, 3)))
    assert np.isnan(channels[:, POSE_CHANNELS.index("nose_dx")]).tolist() == [True, False, True]
