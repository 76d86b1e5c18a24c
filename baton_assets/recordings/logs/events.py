"""Which field of which event gives each column, for every generation of openpilot."""

from baton_assets.recordings.dropouts import CAN_HEALTH
from baton_assets.recordings.logs.fields import Program, compile_fields


def _same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def _under(prefix: str, paths: dict[str, str], column_prefix: str = "") -> dict[str, str]:
    return {column_prefix + column: f"{prefix}.{path}" for column, path in paths.items()}


_LEAD = _same("status", "dRel", "vRel", "aRel", "yRel", "vLead")
_ACTION = {
    "model_desiredCurvature": "action.desiredCurvature",
    "model_desiredAcceleration": "action.desiredAcceleration",
    "shouldStop": "action.shouldStop",
    "laneChangeState": "meta.laneChangeState",
}
_DRIVER = {
    **_same("faceProb", "leftEyeProb", "rightEyeProb", "leftBlinkProb", "rightBlinkProb"),
    **_same("sunglassesProb", "occludedProb"),
    **{f"face_{axis}": f"faceOrientation.{at}" for at, axis in enumerate(("pitch", "yaw", "roll"))},
    **{f"face_pos_{axis}": f"facePosition.{at}" for at, axis in enumerate("xy")},
    "readyProb_1": "readyProb.0",
    "notReadyProb_1": "notReadyProb.0",
}
_DRIVER_V2 = _DRIVER | _same("eyesVisibleProb", "eyesClosedProb")
_ACCELERATION = {f"accel_{axis}": f"acceleration.v.{at}" for at, axis in enumerate("xyz")}
_ROTATION = {
    f"{column}_{axis}": f"{field}.v.{at}"
    for column, field in (("gyro", "gyroUncalibrated"), ("calibrated", "gyro"))
    for at, axis in enumerate("xyz")
}
_GPS = {
    **_same("flags", "hasFix", "latitude", "longitude", "speed", "unixTimestampMillis"),
    "bearing_deg": "bearingDeg",
}

VIDEO_EVENTS = {
    "qcamera": "qRoadEncodeIdx",
    "fcamera": "roadEncodeIdx",
    "ecamera": "wideRoadEncodeIdx",
    "dcamera": "driverEncodeIdx",
}

FIELDS: dict[str, dict[str, str]] = {
    "carState": {
        **_same("vEgo", "aEgo", "steeringAngleDeg", "steeringTorque", "steeringPressed", "gasPressed"),
        **_same("brake", "brakePressed", "leftBlinker", "rightBlinker", *CAN_HEALTH),
        "gas": "gasDEPRECATED",
        "cruiseState_enabled": "cruiseState.enabled",
    },
    # `orientationNED` followed `latActive` within March 2022, so both came in 0.8.14; only a list shows in the layout.
    "carControl": {"latActive": "latActive", "has_latActive": "orientationNED?", "actuators_accel": "actuators.accel"},
    "controlsState": {"cs_longControlState": "longControlState", "active": "active"},
    "selfdriveState": _same("active"),
    "modelV2": {
        **_ACTION,
        "laneLeft_prob": "laneLineProbs.1",
        "laneRight_prob": "laneLineProbs.2",
        "laneLeft_y": "laneLines.1.y.0",
        "laneRight_y": "laneLines.2.y.0",
        # The second forecast of each list looks 4 s ahead.
        "horizon_s": "meta.disengagePredictions.t.1",
        "brake_prob": "meta.disengagePredictions.brakeDisengageProbs.1",
        "gas_prob": "meta.disengagePredictions.gasDisengageProbs.1",
        "steer_prob": "meta.disengagePredictions.steerOverrideProbs.1",
    },
    "drivingModelData": {
        **_ACTION,
        **_under("laneLineMeta", {"laneLeft_prob": "leftProb", "laneRight_prob": "rightProb"}),
        **_under("laneLineMeta", {"laneLeft_y": "leftY", "laneRight_y": "rightY"}),
    },
    "model": {
        **_under("leftLane", {"prob": "prob", "poly": "poly.3", "point": "points.0"}, "laneLeft_"),
        **_under("rightLane", {"prob": "prob", "poly": "poly.3", "point": "points.0"}, "laneRight_"),
    },
    "lateralPlan": _same("laneChangeState"),
    "longitudinalPlan": _same("hasLead"),
    "radarState": _under("leadOne", _LEAD, "leadOne_") | _under("leadTwo", _LEAD, "leadTwo_"),
    "driverStateV2": {
        **_under("leftDriverData", _DRIVER_V2),
        **_under("rightDriverData", _DRIVER_V2, "right:"),
        **_same("wheelOnRightProb"),
    },
    "driverState": _DRIVER,
    "driverMonitoringState": _same("isRHD"),
    "driverMonitoringStateV2": _same("isRHD"),
    "accelerometer": _ACCELERATION,
    "gyroscope": _ROTATION,
    "sensorEvents": _same("source") | _ACCELERATION | _ROTATION,
    "gpsLocationExternal": _GPS,
    "gpsLocation": _GPS,
    **dict.fromkeys(VIDEO_EVENTS.values(), _same("type", "segmentNum", "segmentId", "timestampEof")),
    "sentinel": _same("type"),
    "initData": _same("deviceType"),
}

TEXTS = {"initData": ("version", "dongleId"), "carParams": ("carFingerprint",)}
"""All the text that is read. `initData` also holds tokens and keys, and `carParams` the VIN."""

PROGRAMS: dict[str, Program] = {event: compile_fields(event, paths) for event, paths in FIELDS.items()}
