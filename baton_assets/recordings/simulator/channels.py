"""What the car and the device report of a drive: every channel at every step, before sampling and sensor noise."""

from dataclasses import dataclass

import numpy as np

from baton_assets.recordings.simulator.cabin import Cabin
from baton_assets.recordings.simulator.control import Control
from baton_assets.recordings.simulator.curves import HZ, ahead, eased, rate_of, trailing, wander
from baton_assets.recordings.simulator.plan import Route, keyed
from baton_assets.recordings.simulator.road import Road, follow
from baton_models.schema.channels import LONG_CONTROL_STATES

Curves = dict[str, np.ndarray]

GRAVITY = 9.81
RADAR_RANGE = 140.0


@dataclass(frozen=True)
class State:
    """The truth behind a drive. Each curve has ten values a second, from time 0."""

    road: Road
    control: Control
    cabin: Cabin
    speed: np.ndarray
    lead_distance: np.ndarray
    """Infinite without a lead."""


def actual_speed(road: Road, cabin: Cabin) -> np.ndarray:
    """The road's speed, changed for some seconds by each press of a pedal."""
    push = 0.5 * cabin.presses["gas"] - 1.2 * cabin.presses["brake"]
    change = trailing(trailing(push, 4) + 3 * trailing(push, 12), 0.5) * 2
    return np.maximum(road.speed + change * np.minimum(road.speed / 10, 1), 0)


def simulate_channels(route: Route, state: State) -> Curves:
    rng = keyed("channels", *route.seed)
    return (
        _vehicle(route, state, rng)
        | _planning(state, rng)
        | _radar(state, rng)
        | _driver_state(route, state.cabin, rng)
        | _imu(state, rng)
    )


def _vehicle(route: Route, state: State, rng: np.random.Generator) -> Curves:
    road, control, cabin, speed = state.road, state.control, state.cabin, state.speed
    steps = len(speed)
    car = keyed(route.car)
    degrees_per_curvature = np.degrees(car.uniform(2.6, 3.0) * car.uniform(13, 17))
    torque_scale = car.uniform(70, 140)
    acceleration = rate_of(speed)

    steering = eased(~control.lateral, 0.6) * (1 - 0.6 * cabin.settled)
    angle = road.curvature * degrees_per_curvature * (1 + speed**2 / 1500)
    angle += (0.2 + 0.6 * steering) * wander(rng, steps, 1.2) * np.minimum(speed / 5, 1)
    grip = 0.12 * (1 - cabin.hands_off.min(axis=1)) + 0.1 * cabin.alert
    torque = steering * (road.curvature * speed**2 + 0.4 * wander(rng, steps, 1)) + grip * wander(rng, steps, 0.6)
    tug = np.where(cabin.presses["steer"] > 0, 1 + cabin.presses["steer"], 0) * np.where(angle < 0, -1, 1)
    torque = np.where(cabin.passive, np.clip(torque, -0.6, 0.6), np.where(tug == 0, torque, tug))

    on_pedals = ~control.longitudinal & ~cabin.passive
    effort = acceleration + 0.012 * speed + 0.12 * wander(rng, steps, 2) - 0.35 * cabin.settled
    brake = np.maximum(on_pedals * np.where(speed < 0.3, 0.2, -0.25 * (effort + 0.2)), 0.4 * cabin.presses["brake"])
    gas = np.maximum(on_pedals * 0.25 * effort * (brake == 0), 0.3 * cabin.presses["gas"])
    brake, gas = brake * ~cabin.passive, gas * ~cabin.passive

    commanding = control.longitudinal & (route.driver.stack == "openpilot_both")
    starting = (speed < 1.5) & (acceleration > 0.1)
    long_state = np.select([~commanding, starting, speed < 0.5], _ordinals("off", "starting", "stopping"), 1)
    return {
        "vEgo": speed,
        "aEgo": acceleration,
        "steeringAngleDeg": angle,
        "steeringTorque": torque * torque_scale,
        "steeringPressed": np.abs(torque) > 1,
        "gas": gas,
        "gasPressed": gas > 0,
        "brake": brake,
        "brakePressed": brake > 0,
        "cruiseState_enabled": control.longitudinal,
        "cc_latActive": control.lateral,
        "leftBlinker": road.blinker > 0,
        "rightBlinker": road.blinker < 0,
        "actuators_accel": commanding * ahead(rate_of(road.speed), 0.3),
        "cs_longControlState": long_state,
    }


def _ordinals(*states: str) -> list[int]:
    return [LONG_CONTROL_STATES.index(state) for state in states]


def _planning(state: State, rng: np.random.Generator) -> Curves:
    road = state.road
    steps = len(road.speed)
    drift = 0.15 * wander(rng, steps, 4) + 0.3 * (1 - road.lanes) * wander(rng, steps, 1)
    return {
        "model_desiredCurvature": ahead(road.curvature, 0.5) + 1e-4 * wander(rng, steps, 1),
        "model_desiredAcceleration": ahead(rate_of(road.speed), 0.7) + 0.15 * wander(rng, steps, 1.5),
        "laneLeft_prob": road.lanes + 0.05 * wander(rng, steps, 2),
        "laneRight_prob": road.lanes - 0.05 + 0.08 * wander(rng, steps, 2),
        "laneLeft_y": drift - 1.8,
        "laneRight_y": drift + 1.8 + 0.08 * wander(rng, steps, 10),
        "laneChangeState": road.lane_change * state.control.lateral,
        "hasLead": state.lead_distance < 100,
    }


def _radar(state: State, rng: np.random.Generator) -> Curves:
    speed, road = state.speed, state.road
    curves: Curves = {}
    second = road.has_lead & (wander(rng, len(speed), 20) > 0.4)
    for lead, present, headway in (("leadOne", road.has_lead, 0.0), ("leadTwo", second, 1.5)):
        distance, lead_speed = follow(speed, road.headway_s + headway)
        tracked = present & (distance < RADAR_RANGE)
        figures = {
            "dRel": distance + 4 * headway,
            "vRel": lead_speed - speed,
            "aRel": trailing(rate_of(lead_speed - speed), 0.5),
            "yRel": np.clip(road.curvature * distance**2 / 2, -8, 8) + 0.3 * wander(rng, len(speed), 4),
            "vLead": lead_speed,
        }
        curves |= {f"{lead}_status": tracked} | {f"{lead}_{name}": curve for name, curve in figures.items()}
    return curves


def _driver_state(route: Route, cabin: Cabin, rng: np.random.Generator) -> Curves:
    steps = len(cabin.seen)
    yaw, pitch, x, y = keyed(route.driver.device).normal(0, 0.05, 4)
    sunglasses = rng.random() < 0.15
    facing = cabin.seen * np.exp(-(cabin.head_yaw**2))
    blink = np.where(rng.random(steps) < 0.25 / HZ, 0.9, 0.04) * cabin.seen
    ready = 0.6 - 0.5 * np.abs(cabin.head_yaw) + 0.15 * cabin.alert + 0.12 * wander(rng, steps, 3)
    eyes = facing * (0.5 if sunglasses else 0.95)
    return {
        "face_yaw": yaw + cabin.head_yaw,
        "face_pitch": pitch + cabin.head_pitch,
        "face_roll": 0.1 * cabin.head_yaw + 0.03 * wander(rng, steps, 5),
        "face_pos_x": (-0.2 if route.driver.right_hand_drive else 0.2) + x + 0.01 * wander(rng, steps, 10),
        "face_pos_y": y + 0.01 * wander(rng, steps, 10),
        "faceProb": 0.03 + 0.95 * np.sqrt(facing),
        "leftEyeProb": eyes - 0.2 * np.maximum(cabin.head_yaw, 0),
        "rightEyeProb": eyes + 0.2 * np.minimum(cabin.head_yaw, 0),
        "leftBlinkProb": blink,
        "rightBlinkProb": blink,
        "sunglassesProb": np.full(steps, 0.9 if sunglasses else 0.03),
        "occludedProb": np.where(cabin.seen, 0.03, 0.85),
        "readyProb_1": ready,
        "notReadyProb_1": 0.9 - ready + 0.08 * wander(rng, steps, 2),
    }


def _imu(state: State, rng: np.random.Generator) -> Curves:
    """A comma device's x points up, its y sideways and its z backwards."""
    speed, steps = state.speed, len(state.speed)
    acceleration, yaw_rate = rate_of(speed), state.road.curvature * speed
    tilt = rng.normal(0, 0.03)
    return {
        "accel_x": GRAVITY + 0.008 * speed * wander(rng, steps, 0.4),
        "accel_y": yaw_rate * speed,
        "accel_z": GRAVITY * tilt - acceleration,
        "gyro_x": yaw_rate,
        "gyro_y": 0.005 * rate_of(acceleration),
        "gyro_z": 0.008 * rate_of(yaw_rate * speed),
    }
