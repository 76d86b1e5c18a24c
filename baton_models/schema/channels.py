"""The protocol's 55 channels, each declared once. Readers, checks, input sets and docs derive from these records."""

from dataclasses import dataclass, replace
from typing import Literal

Group = Literal["automation", "override", "rule", "dms"]
"""What a channel tells: the assistant's state, the driver's inputs, an action's rule, or driver monitoring."""

LONG_CONTROL_STATES = ("off", "pid", "stopping", "starting")
LANE_CHANGE_STATES = ("off", "preLaneChange", "laneChangeStarting", "laneChangeFinishing")


@dataclass(frozen=True)
class Channel:
    name: str
    meaning: str
    unit: str
    low: float
    high: float
    groups: tuple[Group, ...] = ()
    discrete: bool = False
    """Stored as Int8, a flag or an enum's ordinal. Every other channel is Float32."""
    states: tuple[str, ...] = ()
    stream: str = ""
    """The table that it is read from; `can` or `formula` for a channel that a recipe adds."""
    private: bool = False
    """It may tell the place, the date or the car's identity, so no release holds it."""


STREAMS: dict[str, tuple[Channel, ...]] = {}
CHANNELS: dict[str, Channel] = {}


def declare(stream: str, *channels: Channel, groups: tuple[Group, ...] = ()) -> None:
    """Add channels to a stream. Each of them also joins the `groups`."""
    placed = tuple(replace(channel, stream=stream, groups=(*channel.groups, *groups)) for channel in channels)
    STREAMS[stream] = (*STREAMS.get(stream, ()), *placed)
    CHANNELS.update({channel.name: channel for channel in placed})


def group(name: Group) -> tuple[str, ...]:
    return tuple(channel.name for channel in CHANNELS.values() if name in channel.groups)


def _flag(name: str, meaning: str, *groups: Group) -> Channel:
    return Channel(name, meaning, "0 or 1", 0, 1, groups, discrete=True)


def _state(name: str, meaning: str, states: tuple[str, ...], *groups: Group) -> Channel:
    return Channel(name, meaning, "ordinal", 0, len(states) - 1, groups, discrete=True, states=states)


def _probability(name: str, meaning: str) -> Channel:
    return Channel(name, f"probability that {meaning}", "", 0, 1)


def _lead(lead: str, which: str, *groups: Group) -> tuple[Channel, ...]:
    return (
        _flag(f"{lead}_status", f"a {which} lead vehicle is tracked", *groups),
        Channel(f"{lead}_dRel", f"distance to the {which} lead", "m", -100, 1000, groups),
        Channel(f"{lead}_vRel", f"speed of the {which} lead, relative to the car", "m/s", -200, 200),
        Channel(f"{lead}_aRel", f"acceleration of the {which} lead, relative to the car", "m/s²", -200, 200),
        Channel(f"{lead}_yRel", f"sideways offset of the {which} lead", "m", -200, 200),
        Channel(f"{lead}_vLead", f"speed of the {which} lead", "m/s", -200, 200),
    )


declare(
    "vehicle_dynamics",
    Channel("vEgo", "speed", "m/s", -30, 120, ("rule",)),
    Channel("aEgo", "forward acceleration", "m/s²", -100, 100, ("rule",)),
    Channel("steeringAngleDeg", "steering wheel angle, left positive", "°", -1500, 1500, ("rule",)),
    Channel("steeringTorque", "the driver's torque on the wheel", "the car's own", -1e5, 1e5, ("override",)),
    _flag("steeringPressed", "the driver steers", "override"),
    Channel("gas", "accelerator pedal", "the car's own", -1e5, 1e5, ("override",)),
    _flag("gasPressed", "the accelerator is pressed", "override"),
    Channel("brake", "brake pedal", "the car's own", -1e5, 1e5, ("override",)),
    _flag("brakePressed", "the brake is pressed", "override", "rule"),
    _flag("cruiseState_enabled", "cruise control is engaged", "automation"),
    _flag("cc_latActive", "openpilot steers", "automation"),
    _flag("leftBlinker", "the left blinker is on", "rule"),
    _flag("rightBlinker", "the right blinker is on", "rule"),
    Channel("actuators_accel", "the acceleration that openpilot commands", "m/s²", -50, 50, ("automation",)),
    _state("cs_longControlState", "openpilot's speed controller", LONG_CONTROL_STATES, "automation"),
)
declare(
    "planning",
    Channel("model_desiredCurvature", "curvature that the driving model wants", "1/m", -10, 10),
    Channel("model_desiredAcceleration", "acceleration that the driving model wants", "m/s²", -50, 50),
    _probability("laneLeft_prob", "the left lane line exists"),
    _probability("laneRight_prob", "the right lane line exists"),
    Channel("laneLeft_y", "sideways offset of the left lane line", "m", -100, 100),
    Channel("laneRight_y", "sideways offset of the right lane line", "m", -100, 100),
    _state("laneChangeState", "progress of an assisted lane change", LANE_CHANGE_STATES, "rule"),
    _flag("hasLead", "the planner follows a lead"),
)
declare("radar", *_lead("leadOne", "first", "rule"), *_lead("leadTwo", "second"))
declare(
    "driver_state",
    *(Channel(f"face_{axis}", f"{axis} of the driver's face", "rad", -10, 10) for axis in ("yaw", "pitch", "roll")),
    *(Channel(f"face_pos_{axis}", f"{axis} of the face in the cabin frame", "share", -10, 10) for axis in "xy"),
    _probability("faceProb", "a face is seen"),
    _probability("leftEyeProb", "the left eye is seen"),
    _probability("rightEyeProb", "the right eye is seen"),
    _probability("leftBlinkProb", "the left eye is shut"),
    _probability("rightBlinkProb", "the right eye is shut"),
    _probability("sunglassesProb", "the driver wears sunglasses"),
    _probability("occludedProb", "the face is hidden"),
    _probability("readyProb_1", "the driver is ready (the model's first such output)"),
    _probability("notReadyProb_1", "the driver is not ready (the model's first such output)"),
    groups=("dms",),
)
declare(
    "imu",
    *(Channel(f"accel_{axis}", f"acceleration along the device's {axis}", "m/s²", -200, 200) for axis in "xyz"),
    *(Channel(f"gyro_{axis}", f"rotation about the device's {axis}", "rad/s", -50, 50) for axis in "xyz"),
)
