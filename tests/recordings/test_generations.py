"""Each generation of openpilot gives the same streams."""

from pathlib import Path

import capnp
import pytest

from baton_assets.recordings.logs.schema import Event
from tests.recordings.logs import BOOT_S, car_state, decoded, event, opening, write_route

_PARSER = capnp.SchemaParser()
OLD = _PARSER.load(str(Path(__file__).with_name("old.capnp")))
TIMES = (0.0, 0.1, 0.2)
STEERING = (False, True, False)


def old_event(seconds, **body):
    return OLD.Event.new_message(logMonoTime=round((BOOT_S + seconds) * 1e9), **body).to_bytes()


def drive(tmp_path, *messages, **fields):
    return decoded(write_route(tmp_path, [*opening(), *(car_state(time, **fields) for time in TIMES), *messages]))


def face(value, **more):
    return {"faceOrientation": [value, 2 * value, 3 * value], "facePosition": [0.5, 0.25], "faceProb": value, **more}


ENGAGEMENT = {
    "0.7": lambda time, on: [
        old_event(time, carControl={"enabled": True, "actuators": {"gas": 1}}),
        event(time, controlsState={"active": on, "longControlState": "pid"}),
    ],
    "0.9, active at a standstill without steering": lambda time, on: [
        event(time, carControl={"latActive": on}),
        event(time, controlsState={"active": True, "longControlState": "pid"}),
    ],
    "0.10": lambda time, on: [
        event(time, carControl={"latActive": on}),
        event(time, selfdriveState={"active": True}),
        event(time, controlsState={"longControlState": "pid"}),
    ],
    "0.10 without carControl": lambda time, on: [
        event(time, selfdriveState={"active": on}),
        event(time, controlsState={"longControlState": "pid"}),
    ],
}


@pytest.mark.parametrize("generation", ENGAGEMENT)
def test_engagement_gives_the_same_flags(tmp_path, generation):
    messages = [m for time, on in zip(TIMES, STEERING, strict=True) for m in ENGAGEMENT[generation](time - 0.01, on)]
    vehicle = drive(tmp_path, *messages).vehicle
    assert vehicle["cc_latActive"].to_list() == [0, 1, 0]
    assert vehicle["cs_longControlState"].to_list() == [1, 1, 1]
    assert vehicle["actuators_accel"].null_count() == 3


def test_a_row_never_takes_a_later_event(tmp_path):
    vehicle = drive(tmp_path, event(0.100001, carControl={"latActive": True, "actuators": {"accel": 2}})).vehicle
    assert vehicle.select("cc_latActive", "actuators_accel").rows() == [(None, None), (None, None), (1, 2)]


def test_the_first_model_has_its_y_turned_round(tmp_path):
    lanes = {"leftLane": {"prob": 0.5, "poly": [0, 0, 0, 1.75]}, "rightLane": {"prob": 0.25, "points": [-1.5, -1.6]}}
    plan = event(0, lateralPlan={"laneChangeState": "laneChangeStarting"}), event(0, longitudinalPlan={"hasLead": True})
    assert drive(tmp_path, *plan, event(0.1, model=lanes))["planning"].rows() == [
        (0, None, None, None, None, None, None, 2, 1),
        (0.1, None, None, 0.5, 0.25, -1.75, 1.5, 2, 1),
    ]


def test_model_v2_and_driving_model_data_agree(tmp_path):
    action = {
        "action": {"desiredCurvature": 0.125, "desiredAcceleration": -1},
        "meta": {"laneChangeState": "preLaneChange"},
    }
    full = {"laneLines": [{"y": [y, 9]} for y in (-5, -1.75, 1.5, 5)], "laneLineProbs": [0, 0.5, 0.25, 0], **action}
    thin = {"laneLineMeta": {"leftY": -1.75, "rightY": 1.5, "leftProb": 0.5, "rightProb": 0.25}, **action}
    logs = {
        "rlog": [event(0, modelV2=full), event(0.001, drivingModelData=thin)],
        "qlog": [event(0, drivingModelData=thin)],
    }
    for name, messages in logs.items():
        assert drive(tmp_path / name, *messages)["planning"].rows() == [(0, 0.125, -1, 0.5, 0.25, -1.75, 1.5, 1, None)]


def test_model_outputs_that_did_not_exist_yet_are_null(tmp_path):
    message = Event.new_message(logMonoTime=round(BOOT_S * 1e9), drivingModelData={"action": {"desiredCurvature": 0.5}})
    # The action's pointer claims one word, as it did before `desiredAcceleration` and `shouldStop`.
    data = message.to_bytes()
    pointer = next(at for at in range(24, len(data), 8) if data[at + 4 : at + 8] == b"\x02\0\0\0")
    older = data[: pointer + 4] + b"\x01" + data[pointer + 5 :]
    columns = ("model_desiredCurvature", "model_desiredAcceleration", "laneChangeState")
    assert drive(tmp_path / "a", older)["planning"].select(columns).rows() == [(0.5, None, None)]
    assert drive(tmp_path / "b", event(0, modelV2={"meta": {}}))["planning"].select(columns).rows() == [(None,) * 3]


def test_the_forecast_is_the_one_for_four_seconds(tmp_path):
    lists = {"t": [2, 4], "brakeDisengageProbs": [0, 0.5], "gasDisengageProbs": [0, 0.25], "steerOverrideProbs": [0, 1]}
    result = drive(
        tmp_path, event(0, modelV2={"meta": {"disengagePredictions": lists}}), event(0.1, modelV2={"meta": {}})
    )
    assert result["forecast"].rows() == [(0, 0.5, 0.25, 1)]


@pytest.mark.parametrize("monitoring", ["driverMonitoringState", "driverMonitoringStateV2", None])
def test_the_driver_is_on_the_side_that_monitoring_names(tmp_path, monitoring):
    both = {"leftDriverData": face(0.125), "rightDriverData": face(0.25)}
    side = [event(0.05, **{monitoring: {"isRHD": True}})] if monitoring else []
    result = drive(tmp_path, event(0, driverStateV2=both), *side, event(0.1, driverStateV2=both))
    assert result["driver_state"].select("face_pitch", "face_yaw", "face_roll").rows() == [
        (pitch, 2 * pitch, 3 * pitch) for pitch in (0.125, 0.25 if monitoring else 0.125)
    ]
    assert result.facts.right_hand_drive == bool(monitoring)


def test_until_monitoring_names_a_side_the_driver_model_does(tmp_path):
    both = {"leftDriverData": face(0.125), "rightDriverData": face(0.25), "wheelOnRightProb": 0.9}
    side = event(0.05, driverMonitoringState={"isRHD": False})
    result = drive(tmp_path, event(0, driverStateV2=both), side, event(9, driverStateV2=both))
    assert result["driver_state"]["faceProb"].to_list() == [0.25, 0.125]


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        ({}, (0.75, 0.75, 0.125, 0.125)),
        ({"leftEyeProb": 1, "rightEyeProb": 0.5, "leftBlinkProb": 0.25, "rightBlinkProb": 0.5}, (1, 0.5, 0.25, 0.5)),
    ],
)
def test_the_newest_driver_model_gives_both_eyes_at_once(tmp_path, outputs, expected):
    seen = face(0.5, eyesVisibleProb=0.75, eyesClosedProb=0.125, **outputs)
    rows = drive(tmp_path, event(0, driverStateV2={"leftDriverData": seen}))["driver_state"]
    assert rows.select("leftEyeProb", "rightEyeProb", "leftBlinkProb", "rightBlinkProb").rows() == [expected]


@pytest.mark.parametrize(("version", "steers"), [("0.8.13-somefork", [0, 0, 0]), ("0.8.14", [0, 1, 0])])
def test_a_field_that_its_version_did_not_have_is_not_read(tmp_path, version, steers):
    messages = opening(version=version)
    for time, is_set in zip(TIMES, STEERING, strict=True):
        messages += [car_state(time), event(time, controlsState={}), event(time, carControl={"latActive": is_set})]
    result = decoded(write_route(tmp_path, messages))
    assert result.vehicle["cc_latActive"].to_list() == steers
    assert ("1 events use a number that their version" in result.notes) == (not any(steers))


def test_the_old_driver_state_and_its_missing_outputs(tmp_path):
    side = event(0, driverMonitoringState={"isRHD": True})
    row = drive(tmp_path, side, event(0, driverState=face(0.5, leftEyeProb=0.75)))["driver_state"].row(0, named=True)
    assert (row["face_yaw"], row["face_pos_y"], row["leftEyeProb"]) == (1, 0.25, 0.75)
    assert row["occludedProb"] is row["readyProb_1"] is row["sunglassesProb"] is None


@pytest.mark.parametrize(
    ("car", "version", "fields", "pedals"),
    [
        ("HONDA_CIVIC", "0.9.7", {}, (0, 0)),
        ("HONDA_CIVIC", "0.10.2", {}, (None, 0)),
        ("HONDA_CIVIC", "0.10.2", {"gasDEPRECATED": 0.5}, (0.5, 0)),
        ("HONDA_CIVIC", "0.11.1", {}, (None, None)),
        ("TOYOTA_RAV4", "0.9.7", {}, (0, None)),
        (None, "0.9.7", {"brakePressed": True}, (0, None)),
    ],
)
def test_a_pedal_that_is_not_given_is_null_and_an_unpressed_one_zero(tmp_path, car, version, fields, pedals):
    result = decoded(write_route(tmp_path, [*opening(car, version=version), car_state(0, **fields)]))
    assert result.vehicle.select("gas", "brake").row(0) == pedals


@pytest.mark.parametrize(("lead", "expected"), [({}, None), ({"status": True}, None), ({"status": True, "aRel": 1}, 1)])
def test_a_leads_acceleration_that_is_never_filled_is_null(tmp_path, lead, expected):
    assert drive(tmp_path, event(0, radarState={"leadOne": lead}))["radar"]["leadOne_aRel"].to_list() == [expected]


def test_old_and_new_sensor_events_agree(tmp_path):
    accel, gyro = {"acceleration": {"v": [9, 1, 2]}, "source": 5}, {"gyroUncalibrated": {"v": [3, 4, 5]}, "source": 5}
    others = [{"acceleration": {"v": [7, 7, 7]}, "source": 8}, {"gyro": {"v": [6, 6, 6]}}, {"x5": b""}]
    logs = {
        "new": [event(0, gyroscope=gyro), event(0, accelerometer=accel)],
        "old": [event(0, sensorEvents=[*others, gyro, accel])],
        "calibrated only": [event(0, sensorEvents=[accel, {"gyro": {"v": [3, 4, 5]}}])],
    }
    for name, messages in logs.items():
        assert drive(tmp_path / name, *messages)["imu"].rows() == [(0, 9, 1, 2, 3, 4, 5)]


def test_one_index_for_all_cameras_without_timestamps(tmp_path):
    frames = [old_event(time, encodeIdx={"type": kind, "segmentId": 0}) for time, kind in ((0.05, 1), (0.06, 5))]
    assert sorted(drive(tmp_path, *frames)["frame_times"].rows()) == [
        ("dcamera", 0, 0, 0.06),
        ("fcamera", 0, 0, 0.05),
        ("qcamera", 0, 0, 0.05),
    ]


@pytest.mark.parametrize("fix", [{"flags": 1}, {"hasFix": True}])
@pytest.mark.parametrize("service", ["gpsLocation", "gpsLocationExternal"])
def test_gps_is_kept_only_with_a_fix(tmp_path, service, fix):
    place = {"latitude": 1.5, "longitude": -2.5, "speed": 3, "bearingDeg": 90, "unixTimestampMillis": 1_700_000_000_500}
    result = drive(tmp_path, event(0, **{service: place}), event(0.1, **{service: place | fix}))
    assert result["gps"].rows() == [(0.1, 1.5, -2.5, 3, 90, 1_700_000_000.5)]
