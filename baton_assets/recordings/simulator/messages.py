"""A drive as the messages that openpilot would have logged."""

from collections.abc import Iterator
from typing import Any

from opendbc.can import CANPacker

from baton_assets.recordings.simulator.drive import Drive
from baton_models.schema.channels import LANE_CHANGE_STATES, LONG_CONTROL_STATES, STREAMS

Row = dict[str, Any]
Message = tuple[float, str, Any]
"""Its time on the route's clock, its kind and its fields."""

DBC = "toyota_nodsu_pt_generated"
_KPH = 3.6
_CAR_FLAGS = ("steeringPressed", "gasPressed", "brakePressed", "leftBlinker", "rightBlinker")
_CAR_VALUES = ("vEgo", "aEgo", "steeringAngleDeg", "steeringTorque", "brake")
_FACE_VALUES = ("faceProb", "leftEyeProb", "rightEyeProb", "leftBlinkProb", "rightBlinkProb", "sunglassesProb")
_LEAD_VALUES = ("dRel", "vRel", "aRel", "yRel", "vLead")


def signal_messages(drive: Drive) -> Iterator[Message]:
    rows = {name: frame.iter_rows(named=True) for name, frame in drive.streams.items()}
    for row in rows["vehicle_dynamics"]:
        yield from _vehicle(row)
    for row, forecast in zip(rows["planning"], drive.forecast.iter_rows(named=True), strict=True):
        yield row["time_s"], "longitudinalPlan", {"hasLead": bool(row["hasLead"])}
        yield row["time_s"], "modelV2", _model(row, forecast)
    for row in rows["radar"]:
        yield row["time_s"], "radarState", {lead: _lead(row, lead) for lead in ("leadOne", "leadTwo")}
    right = drive.route.driver.right_hand_drive
    for row in rows["driver_state"]:
        yield row["time_s"], "driverMonitoringState", {"isRHD": right}
        yield row["time_s"], "driverStateV2", {"rightDriverData" if right else "leftDriverData": _face(row)}
    for row in rows["imu"]:
        values = [row[channel.name] for channel in STREAMS["imu"]]
        yield row["time_s"], "accelerometer", {"acceleration": {"v": values[:3]}}
        yield row["time_s"], "gyroscope", {"gyroUncalibrated": {"v": values[3:]}}
    for row in drive.gps.iter_rows(named=True):
        time_s = row.pop("time_s")
        clock = {"unixTimestampMillis": round((drive.route.started_at.timestamp() + time_s) * 1000)}
        yield time_s, "gpsLocationExternal", row | clock | {"hasFix": True, "flags": 1}


def can_messages(drive: Drive) -> Iterator[Message]:
    """The frames behind the vehicle rows: a Toyota's speed, steering, pedals, cruise control and blinkers."""
    packer = CANPacker(DBC)
    for index, row in enumerate(drive.streams["vehicle_dynamics"].iter_rows(named=True)):
        # As on a real bus, messages have different rates.
        due = [(name, values) for name, every, values in _signals(row) if index % every == 0]
        frames = [packer.make_can_msg(name, 0, values) for name, values in due]
        yield row["time_s"], "can", [{"address": address, "dat": data, "src": bus} for address, data, bus in frames]


def _signals(row: Row) -> list[tuple[str, int, Row]]:
    return [
        ("WHEEL_SPEEDS", 1, {f"WHEEL_SPEED_{wheel}": row["vEgo"] * _KPH for wheel in ("FL", "FR", "RL", "RR")}),
        ("STEER_ANGLE_SENSOR", 2, {"STEER_ANGLE": row["steeringAngleDeg"]}),
        ("STEER_TORQUE_SENSOR", 2, {"STEER_TORQUE_DRIVER": row["steeringTorque"]}),
        ("BRAKE_MODULE", 3, {"BRAKE_PRESSED": row["brakePressed"]}),
        ("PCM_CRUISE", 3, {"CRUISE_ACTIVE": row["cruiseState_enabled"], "GAS_RELEASED": 1 - row["gasPressed"]}),
        ("BLINKERS_STATE", 10, {"TURN_SIGNALS": 3 - 2 * row["leftBlinker"] - row["rightBlinker"]}),
    ]


def _vehicle(row: Row) -> Iterator[Message]:
    time_s, lateral = row["time_s"], bool(row["cc_latActive"])
    long_state = LONG_CONTROL_STATES[row["cs_longControlState"]]
    actuators = {"accel": row["actuators_accel"], "longControlState": long_state}
    state = {name: row[name] for name in _CAR_VALUES} | {name: bool(row[name]) for name in _CAR_FLAGS}
    state |= {"gasDEPRECATED": row["gas"] or 0.0, "cruiseState": {"enabled": bool(row["cruiseState_enabled"])}}
    yield time_s, "carControl", {"latActive": lateral, "actuators": actuators}
    yield time_s, "controlsState", {"longControlState": long_state, "active": lateral}
    yield time_s, "carState", state


def _model(row: Row, forecast: Row) -> Row:
    left, right = row["laneLeft_y"], row["laneRight_y"]
    names = {"brakeDisengageProbs": "brake_prob", "gasDisengageProbs": "gas_prob", "steerOverrideProbs": "steer_prob"}
    horizons = [2.0, 4.0, 6.0, 8.0, 10.0]
    predictions = {field: [1 - (1 - forecast[name]) ** (t / 4) for t in horizons] for field, name in names.items()}
    return {
        "laneLines": [{"y": [y]} for y in (left - 3.6, left, right, right + 3.6)],
        "laneLineProbs": [0.2, row["laneLeft_prob"], row["laneRight_prob"], 0.2],
        "action": {name: row[f"model_{name}"] for name in ("desiredCurvature", "desiredAcceleration")},
        "meta": {
            "laneChangeState": LANE_CHANGE_STATES[row["laneChangeState"]],
            "disengagePredictions": {"t": horizons} | predictions,
        },
    }


def _lead(row: Row, lead: str) -> Row:
    return {name: row[f"{lead}_{name}"] or 0.0 for name in _LEAD_VALUES} | {"status": bool(row[f"{lead}_status"])}


def _face(row: Row) -> Row:
    """A retired number is logged as 0, and a retired list is empty."""
    return {name: row[name] or 0.0 for name in (*_FACE_VALUES, "occludedProb")} | {
        "faceOrientation": [row["face_pitch"], row["face_yaw"], row["face_roll"]],
        "facePosition": [row["face_pos_x"], row["face_pos_y"]],
        "readyProb": [] if row["readyProb_1"] is None else [row["readyProb_1"]],
        "notReadyProb": [row["notReadyProb_1"]],
    }
