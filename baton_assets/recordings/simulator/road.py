"""The road and its traffic: a script of scenes, and the speed, bends and lead vehicle that follow from it."""

from dataclasses import dataclass

import numpy as np

from baton_assets.recordings.simulator.curves import HZ, ahead, arrivals, eased, pulses, rate_of, step_at, wander
from baton_assets.recordings.simulator.plan import Route, keyed

# Each row of figures is for town, country road and motorway.
_LIMITS = np.array([13.0, 22.0, 30.0])
_LANES = np.array([0.7, 0.85, 0.95])


@dataclass(frozen=True)
class SceneKind:
    per_minute: tuple[float, float, float]
    length_s: tuple[float, float]
    demand: float
    """How strongly it calls for a takeover."""
    answer: str
    """The control that a driver reaches for first."""


SCENES = {
    "stop": SceneKind((0.6, 0.1, 0.02), (4, 20), 2.0, "brake"),
    "turn": SceneKind((0.5, 0.1, 0.0), (4, 6), 3.0, "brake"),
    "curve": SceneKind((0.3, 0.7, 0.3), (5, 12), 0.7, "steer"),
    "closing_lead": SceneKind((0.3, 0.4, 0.6), (3, 8), 1.0, "brake"),
    "poor_lanes": SceneKind((0.3, 0.3, 0.2), (4, 14), 0.8, "steer"),
    "lane_change": SceneKind((0.2, 0.1, 0.5), (5, 6), 0.5, "gas"),
    # Only the road camera shows roadworks.
    "roadworks": SceneKind((0.15, 0.15, 0.15), (5, 10), 2.0, "steer"),
}


@dataclass(frozen=True)
class Scenes:
    """Every scene of one kind on a route."""

    start_s: np.ndarray
    length_s: np.ndarray
    severity: np.ndarray
    side: np.ndarray
    """1 to the left, -1 to the right."""
    notice_s: np.ndarray
    """When it begins to need the driver: for a stop or a turn, about where braking must begin."""

    def during(self, steps: int, height: np.ndarray | float = 1.0, early_s: float = 0.0) -> np.ndarray:
        return pulses(steps, self.start_s - early_s, self.length_s + early_s, height)


@dataclass(frozen=True)
class Road:
    scenes: dict[str, Scenes]
    limit: np.ndarray
    speed: np.ndarray
    """What the road asks for, before any driver's override."""
    curvature: np.ndarray
    lanes: np.ndarray
    """How well the lane lines can be seen, from 0 to 1."""
    blinker: np.ndarray
    """1 to the left, -1 to the right."""
    lane_change: np.ndarray
    """The ordinal of laneChangeState, were openpilot steering."""
    has_lead: np.ndarray
    headway_s: np.ndarray


def simulate_road(route: Route) -> Road:
    rng = keyed("road", *route.seed)
    steps = round(route.duration_s * HZ) + 1
    leg_ends = np.cumsum(rng.uniform(60, 300, steps // (60 * HZ) + 1))
    setting = rng.choice(3, len(leg_ends), p=[0.3, 0.3, 0.4])[np.searchsorted(leg_ends, np.arange(steps) / HZ)]
    pace = route.driver.pace
    limit = _LIMITS[setting] * (0.9 + 0.2 * pace)
    braking = 1.1 + 0.9 * pace
    scenes = {name: _scenes(name, setting, limit / braking, rng) for name in SCENES}
    speed = _speed(scenes, limit + 0.5 * wander(rng, steps, 12), 0.8 + 0.8 * pace, braking)

    turn, change, closing = scenes["turn"], scenes["lane_change"], scenes["closing_lead"]
    faded = eased(scenes["poor_lanes"].during(steps, 0.3 + 0.6 * scenes["poor_lanes"].severity, 1.5), 3)
    lanes = eased(_LANES[setting], 6) + 0.08 * wander(rng, steps, 5) - faded - eased(turn.during(steps, 0.7, 2), 2)
    headway = 2.4 - 1.2 * pace + 0.3 * wander(rng, steps, 15) + np.maximum(wander(rng, steps, 60), 0)
    squeeze = np.minimum(eased(closing.during(steps, 0.2 + 0.4 * closing.severity, 5), 8), 0.6)
    phases = sum(pulses(steps, change.start_s + delay, 5.5 - delay) for delay in (0, 1.5, 4.5))
    return Road(
        scenes=scenes,
        limit=limit,
        speed=speed,
        curvature=_curvature(scenes, speed, rng),
        lanes=np.clip(lanes, 0.01, 0.99),
        blinker=np.sign(turn.during(steps, turn.side, 4) + change.during(steps, change.side)),
        lane_change=np.minimum(phases, 3),
        has_lead=(wander(rng, steps, 40) > 0) | (closing.during(steps, 1.0, 7) > 0),
        headway_s=np.maximum(headway, 0.8) * (1 - squeeze),
    )


def _scenes(name: str, setting: np.ndarray, stopping_s: np.ndarray, rng: np.random.Generator) -> Scenes:
    start = arrivals(rng, np.array(SCENES[name].per_minute)[setting])
    if name == "stop":
        start = np.append(start, len(setting) / HZ - 2)  # A route ends parked.
    count = len(start)
    early = stopping_s[step_at(start, len(setting))] * rng.uniform(0.4, 1.1, count) * (name in ("stop", "turn"))
    length = rng.uniform(*SCENES[name].length_s, count)
    return Scenes(start, length, rng.random(count), rng.choice([-1.0, 1.0], count), start - early)


def _speed(scenes: dict[str, Scenes], free: np.ndarray, accelerating: float, braking: float) -> np.ndarray:
    """The fastest drive that obeys every scene, within the driver's liking for acceleration and braking."""
    steps = len(free)
    curve, closing = scenes["curve"], scenes["closing_lead"]
    slowing = curve.during(steps, 0.12 * curve.severity) + pulses(
        steps, closing.start_s + 4, closing.length_s, 0.05 + 0.25 * closing.severity
    )
    cap = free * (1 - np.minimum(slowing, 0.5))
    cap[scenes["turn"].during(steps) > 0] = 5.0
    cap[scenes["stop"].during(steps) > 0] = 0.0
    cap[: 3 * HZ] = 0.0
    time = np.arange(steps) / HZ
    speed = accelerating * time + np.minimum.accumulate(cap - accelerating * time)
    speed = np.minimum.accumulate((speed + braking * time)[::-1])[::-1] - braking * time
    return np.maximum(ahead(eased(speed, 3), 1.5), 0)


def _curvature(scenes: dict[str, Scenes], speed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bends are sized by the sideways acceleration that they cause, so none is too tight for the speed."""
    steps = len(speed)
    turn, curve, change = scenes["turn"], scenes["curve"], scenes["lane_change"]
    swerve = pulses(steps, change.start_s + 1, 2, change.side) - pulses(steps, change.start_s + 3, 2, change.side)
    sideways = (
        eased(turn.during(steps, turn.side * (1.4 + turn.severity)), 2)
        + eased(curve.during(steps, curve.side * (0.5 + 1.5 * curve.severity), 1), 4) * np.minimum(speed / 15, 1) ** 2
        + (0.8 * eased(swerve, 1.5) + 0.1 * wander(rng, steps, 6)) * np.minimum(speed / 15, 1) ** 2
    )
    return np.clip(sideways, -3.5, 3.5) / np.maximum(speed, 5) ** 2


def follow(speed: np.ndarray, headway_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A lead's distance and speed. It is now where the car will be a headway later, plus a car's length."""
    padded = np.pad(speed, (0, 30 * HZ), "edge")
    travelled = np.cumsum(padded) / HZ
    later = np.arange(len(speed)) + headway_s * HZ
    distance = np.interp(later, np.arange(len(padded)), travelled) - travelled[: len(speed)] + 5
    return distance, np.maximum(speed + rate_of(distance), 0)
