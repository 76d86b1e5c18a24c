"""A zero that was never measured is null, from a log and from a bundle alike."""

import json

import polars as pl
import pytest
from opendbc.car.values import PLATFORMS

from baton_assets.recordings.can.car import car_of
from baton_assets.recordings.can.feeds import given_channels
from baton_assets.recordings.missing import MAKES_WITHOUT_BRAKE
from tests.recordings.logs import decoded, event, opening, write_route
from tests.recordings.test_bundles import CLEAN, bundle
from tests.recordings.test_generations import drive


def csv(**columns):
    rows = len(next(iter(columns.values())))
    return pl.DataFrame({"time_s": range(rows), **columns}).write_csv()


def test_a_lead_that_is_not_tracked_has_no_figures(tmp_path):
    radar = csv(leadOne_status=[0, 1], leadOne_dRel=[0, 20], leadOne_vRel=[0, 0], leadOne_vLead=[0, 9])
    leads = [{"status": False}, {"status": True, "dRel": 20, "vLead": 9}]
    moving_apart = event(2, radarState={"leadOne": {"status": True, "dRel": 21, "vRel": 1}})
    log = drive(
        tmp_path / "log", *(event(at, radarState={"leadOne": one}) for at, one in enumerate(leads)), moving_apart
    )
    for result in (decoded(bundle(tmp_path / "bundle", radar_csv=radar + "2,1,21,1,0\n")), log):
        rows = result["radar"].select("leadOne_status", "leadOne_dRel", "leadOne_vRel", "leadOne_vLead").rows()
        assert rows == [(0, None, None, None), (1, 20, 0, 9), (1, 21, 1, 0)]


@pytest.mark.parametrize(
    ("table", "names"),
    [
        ("planning", ("laneLeft_prob", "laneRight_prob", "laneLeft_y", "laneRight_y")),
        ("driver_state", ("face_yaw", "face_pitch", "face_roll", "face_pos_x", "face_pos_y")),
        ("imu", ("accel_x", "accel_y", "accel_z")),
    ],
)
def test_a_row_of_zeros_is_null_and_a_single_zero_is_not(tmp_path, table, names):
    text = csv(**{name: [1, 0, int(at == 0)] for at, name in enumerate(names)})
    rows = decoded(bundle(tmp_path, **{f"{table}_csv": text}))[table].select(names).rows()
    assert rows == [(1,) * len(names), (None,) * len(names), (1, *[0] * (len(names) - 1))]


def test_an_output_is_null_until_it_first_leaves_zero(tmp_path):
    text = csv(occludedProb=[0, 0, 0], faceProb=[0, 1, 0])
    rows = decoded(bundle(tmp_path, driver_state_csv=text))["driver_state"]
    assert rows.select("occludedProb", "faceProb").rows() == [(None, None), (None, 1), (None, 0)]


@pytest.mark.parametrize(
    ("columns", "car", "version", "expected"),
    [
        ({"gas": [0, 0, 0], "gasPressed": [0, 0, 0]}, "HONDA_CIVIC", "0.9.7", [0, 0, 0]),
        ({"gas": [0, 0, 0], "gasPressed": [0, 1, 0]}, "HONDA_CIVIC", "0.9.7", [0, None, None]),
        ({"gas": [0, 1, 0], "gasPressed": [0, 1, 1]}, "HONDA_CIVIC", "0.9.7", [0, 1, 0]),
        ({"gas": [0, 1, 0]}, "HONDA_CIVIC", "0.10.2", [None, 1, 0]),
        ({"brake": [0, 0, 0], "brakePressed": [0, 0, 0]}, "TOYOTA_RAV4", None, [None, None, None]),
        ({"brake": [0, 0, 0], "brakePressed": [0, 0, 1]}, "unknown", None, [0, 0, None]),
        ({"steeringTorque": [0, 0, 0], "steeringPressed": [0, 1, 0]}, "unknown", None, [0, None, None]),
        ({"actuators_accel": [0, 0, 0], "cs_longControlState": ["off", "off", "pid"]}, "unknown", None, [0, 0, None]),
        ({"cc_latActive": [0, 0, 0]}, "unknown", "0.8.13-release", [None, None, None]),
        ({"cc_latActive": [0, 0, 0]}, "unknown", "0.8.14", [0, 0, 0]),
    ],
)
def test_a_channel_that_can_rest_at_zero_is_null_only_on_earlier_evidence(tmp_path, columns, car, version, expected):
    metadata = json.dumps({"initData": {"version": version}})
    result = decoded(bundle(tmp_path, csv(**columns), car, metadata_json=metadata))
    assert result.vehicle[next(iter(columns))].to_list() == expected


@pytest.mark.slow
def test_the_makes_without_a_brake_are_opendbcs():
    one_of_each = {name.partition("_")[0]: name for name in sorted(map(str, PLATFORMS), reverse=True)}
    cars = {make: car_of(one_of_each[make], {}) for make in (*MAKES_WITHOUT_BRAKE, "HONDA", "FORD") if make != "JEEP"}
    assert {make for make, car in cars.items() if "brake" in given_channels(car)} == {"HONDA", "FORD"}


def test_a_sensor_that_is_not_ready_costs_its_own_rows(tmp_path):
    angles = [3276.7] * 40 + [5] * 60
    states = [event(at / 100, carState={"vEgo": 1, "steeringAngleDeg": angle}) for at, angle in enumerate(angles)]
    result = decoded(write_route(tmp_path, opening() + states[:25], states[25:]))
    assert result.vehicle["vEgo", "steeringAngleDeg"].rows() == [(1, None)] * 40 + [(1, 5)] * 60
    assert result.facts.bad_values == {"steeringAngleDeg": 40}
    assert result.notes == "40 impossible or unreadable values of steeringAngleDeg are null"


def test_a_fix_without_a_time_has_no_date(tmp_path):
    result = decoded(bundle(tmp_path, CLEAN, gps_csv=csv(lat=[1], lon=[2], unixTimestampMillis=[0])))
    assert result["gps"]["unix_s"].to_list() == [None]


@pytest.mark.parametrize(
    ("columns", "kept"),
    [
        ({}, [0, 1, 2]),
        ({"hasFix": [False, True, False]}, [1]),
        ({"hasFix": [False] * 3}, []),
        ({"hasFix": [False] * 3, "flags": [0, 3, 2]}, [1]),
        ({"hasFix": [False] * 3, "horizontalAccuracy": [4e6, 0, 2.5]}, [2]),
        ({"gps_hAcc": [50, 0, 2]}, [1, 2]),
    ],
)
def test_a_place_and_a_date_need_a_fix(tmp_path, columns, kept):
    gps = csv(lat=[1] * 3, lon=[2] * 3, unixTimestampMillis=[1_700_000_000_000] * 3, **columns)
    result = decoded(bundle(tmp_path, gps_csv=gps))
    assert result["gps"]["time_s"].to_list() == kept
    assert (result.facts.started_at is None) == ("none with a latitude" in result.notes) == (not kept)


@pytest.mark.parametrize(("first", "expected"), [(None, (3, 4, 5)), (0, (3, 4, 5)), (1, (1, 1, 1))])
def test_the_second_receiver_stands_in_for_one_without_fixes(tmp_path, first, expected):
    external = dict.fromkeys(("gps_lat", "gps_lon", "gps_speed", "gps_hAcc"), (first,))
    gps = csv(**external, gps_phone_lat=[3], gps_phone_lon=[4], gps_phone_speed=[5], gps_phone_hAcc=[0])
    assert decoded(bundle(tmp_path, gps_csv=gps))["gps"].select("latitude", "longitude", "speed").rows() == [expected]
