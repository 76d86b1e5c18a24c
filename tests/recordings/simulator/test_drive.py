from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from baton_assets.recordings.simulator import Driver, Route, simulate_drive, simulate_features
from baton_assets.recordings.simulator.curves import HZ, trailing
from baton_models.schema.channels import STREAMS
from baton_models.tables import TABLES


@pytest.fixture(scope="module")
def drive():
    return simulate_drive(Route(duration_s=3 * 3600, vehicle_hz=10, handovers_per_hour=40))


@pytest.mark.parametrize("seed", range(8))
def test_streams_keep_their_schema_range_and_rate(seed):
    driver = Driver(software=("0.9.7", "2025.003")[seed % 2], pace=seed / 7, trust=seed / 7)
    drive = simulate_drive(Route(seed=(seed,), duration_s=(3, 45, 900, 900)[seed // 2], driver=driver))
    for name, frame in drive.streams.items():
        assert frame.schema == TABLES[name].schema
        hz = 100 if name in ("vehicle_dynamics", "imu") else 20
        np.testing.assert_allclose(np.diff(frame["time_s"]), 1 / hz, atol=0.0021)
        for channel in STREAMS[name]:
            values = frame[channel.name]
            no_lead = name == "radar" and not channel.discrete and frame[channel.name[:8] + "status"] == 0
            assert (values.is_null() == (no_lead | (channel.name in driver.retired))).all()
            assert values.is_between(channel.low, channel.high).all()


def test_a_missing_stream_is_empty_and_changes_no_other():
    whole, lacking = (simulate_drive(Route(duration_s=60, missing=missing)) for missing in ((), ("radar", "gps")))
    assert lacking.streams["radar"].equals(TABLES["radar"].empty()) and lacking.gps.is_empty()
    assert lacking.streams["imu"].equals(whole.streams["imu"])


def test_a_gap_is_in_every_stream_and_feature():
    drive = simulate_drive(Route(duration_s=200, gaps=1))
    clocks = [frame["time_s"] for frame in drive.streams.values()]
    clocks += [arrays["timestamps"] for arrays in simulate_features(drive).values()]
    assert [int((np.diff(clock) > 2).sum()) for clock in clocks] == [1] * 8


def test_the_motion_is_that_of_a_car(drive):
    vehicle, radar = drive.streams["vehicle_dynamics"], drive.streams["radar"].filter(leadOne_status=1)
    speed, acceleration = vehicle["vEgo"].to_numpy(), vehicle["aEgo"].to_numpy()
    assert speed.min() == 0 and 25 < speed.max() < 40
    assert -5 < acceleration.min() < -1 and 1 < acceleration.max() < 3
    np.testing.assert_allclose(trailing(acceleration, 1)[HZ:], speed[HZ:] - speed[:-HZ], atol=0.3)
    assert np.hypot(drive.streams["imu"]["accel_y"], drive.streams["imu"]["accel_z"]).max() < 6
    assert radar["leadOne_dRel"].min() > 4.9 and radar["leadOne_vLead"].min() >= 0
    assert np.corrcoef(drive.gps["speed"], speed[::HZ])[0, 1] > 0.999


@pytest.mark.parametrize(
    ("stack", "expected"),
    [
        ("openpilot_both", (1, 1, 1)),
        ("openpilot_steering", (1, 1, 0)),
        ("stock", (0, 1, 0)),
        ("never_assisted", (0, 0, 0)),
    ],
)
def test_a_stack_uses_only_its_own_flags(stack, expected):
    vehicle = simulate_drive(Route(driver=Driver(stack=stack), vehicle_hz=10)).streams["vehicle_dynamics"]
    assert (
        vehicle.select(pl.col("cc_latActive", "cruiseState_enabled", "cs_longControlState").max() > 0).row(0)
        == expected
    )


def before(curve, times_s, lead_s):
    return curve[np.round((np.asarray(times_s) - lead_s) * HZ).astype(int)]


def separation(positive, negative):
    return roc_auc_score(np.r_[np.ones(len(positive)), np.zeros(len(negative))], np.r_[positive, negative])


def test_pose_hints_at_a_takeover_before_any_control_is_touched(drive):
    shoulder = simulate_features(drive)["pose"]["keypoints"][:, 5, 1].astype(float)
    rise = np.nan_to_num(np.roll(shoulder, 4 * HZ) - shoulder)
    onsets = [episode.onset_s for episode in drive.state.control.episodes]
    assert 0.62 < separation(before(rise, onsets, 1), rise[drive.state.control.engaged]) < 0.9


def test_a_lead_in_precedes_a_hand_leaving_the_wheel(drive):
    away, lead_in = drive.state.cabin.hands_off[:, 0], drive.state.cabin.lead_ins[:, 0]
    leaves = np.flatnonzero((away[1:] > 0.5) & (away[:-1] <= 0.5)) / HZ
    assert 0.7 < separation(before(lead_in, leaves, 0.8), lead_in[away < 0.01]) < 0.95
    engaged = drive.state.control.engaged
    assert away[engaged].mean() > 2 * away[~engaged].mean()


def test_only_road_video_shows_roadworks_coming(drive):
    video = simulate_features(drive)["video_road"]
    starts = drive.state.road.scenes["roadworks"].start_s
    wait = starts - video["timestamps"][:, None]
    label = ((wait > 0) & (wait <= 2)).any(axis=1)
    half = len(label) // 2

    def probe(values):
        design = np.c_[values, np.ones(len(values))]
        return roc_auc_score(label[half:], design[half:] @ np.linalg.lstsq(design[:half], label[:half])[0])

    planning = drive.streams["planning"]
    rows = np.searchsorted(planning["time_s"], video["timestamps"]) - 1
    assert probe(video["features"].astype(float)) > 0.9
    assert probe(planning.drop("time_s").to_numpy()[rows]) < 0.7


def test_a_right_hand_driver_sits_on_the_other_side():
    route = Route(duration_s=300, vehicle_hz=10)
    left, right = (
        simulate_features(simulate_drive(replace(route, driver=Driver(right_hand_drive=side))))["pose"]["keypoints"]
        for side in (False, True)
    )
    assert np.nanmin(left[:, 0, 0]) > 0.5 > np.nanmax(right[:, 0, 0])
    for pose in (left, right):
        assert np.nanmin(pose[:, 5, 0] - pose[:, 6, 0]) > 0, "facing the camera, the left shoulder is on the right"
