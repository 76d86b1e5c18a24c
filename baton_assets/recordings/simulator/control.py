"""Who is in control. A handover is likely where the road is easy, a takeover where a scene calls for one."""

from dataclasses import dataclass

import numpy as np

from baton_assets.recordings.simulator.curves import HZ, ahead, arrivals, pulses, rate_of, trailing
from baton_assets.recordings.simulator.plan import Driver, Route, keyed
from baton_assets.recordings.simulator.road import SCENES, Road

OVERRIDES = ("brake", "steer", "gas")
_SYSTEM_SHARE = 0.08
_QUICK_RETURN_SHARE = 0.08
_BY_CHANCE = 0.015
"""The demand for a takeover on an empty road, against about 1 in a scene."""


@dataclass(frozen=True)
class Episode:
    """From a handover to the next takeover."""

    start_s: float
    end_s: float
    mode: str
    """`both`, `lateral` or `longitudinal`; or `staggered`, where steering outlasts cruise control."""
    cause: str
    """The kind of scene behind the takeover, or `none`."""
    override: str | None
    """The control that the driver used; None if the system gave up."""
    onset_s: float


@dataclass(frozen=True)
class Control:
    episodes: tuple[Episode, ...]
    lateral: np.ndarray
    longitudinal: np.ndarray
    engaged: np.ndarray
    """Within an episode. Unlike the two flags, this has no blips."""
    demand: np.ndarray
    """How strongly the road calls for a takeover."""
    ease: np.ndarray
    """How inviting the road is for a handover."""


def simulate_control(route: Route, road: Road) -> Control:
    rng = keyed("control", *route.seed)
    steps = len(road.speed)
    demands = {"none": np.full(steps, _BY_CHANCE)} | {
        name: pulses(steps, scenes.notice_s, 3.0, SCENES[name].demand * (0.3 + 1.4 * scenes.severity))
        for name, scenes in road.scenes.items()
    }
    demand = np.sum(list(demands.values()), axis=0)
    ease = _ease(road, demand)
    assisted = route.driver.stack != "never_assisted" and route.handovers_per_hour > 0
    episodes = _episodes(route, demands, ease, rng) if assisted else []

    lateral, longitudinal, engaged = np.zeros((3, steps), bool)
    for episode in episodes:
        start, end = round(episode.start_s * HZ), round(episode.end_s * HZ)
        engaged[start:end] = True
        lateral[start:end] = episode.mode != "longitudinal"
        cruise_end = max(end - rng.integers(HZ, 8 * HZ), start + HZ) if episode.mode == "staggered" else end
        longitudinal[start:cruise_end] = episode.mode != "lateral"
    blips = _blips(engaged, rng) & assisted
    return Control(tuple(episodes), lateral & ~blips, np.where(blips, ~engaged, longitudinal), engaged, demand, ease)


def _ease(road: Road, demand: np.ndarray) -> np.ndarray:
    """High on a steady, open, well-marked road, and highest just after the car has got up to speed."""
    acceleration = rate_of(road.speed)
    steady = np.exp(-((acceleration / 0.6) ** 2) - (road.curvature * road.speed**2 / 0.7) ** 2)
    open_road = ahead(trailing(demand, 6), 5) < 2 * _BY_CHANCE
    gained = np.clip(trailing(acceleration, 8), 0, 1)
    return (road.speed > 6) * (0.03 + steady * road.lanes**3 * (0.2 + 0.8 * open_road) * (1 + 5 * gained))


def _episodes(
    route: Route, demands: dict[str, np.ndarray], ease: np.ndarray, rng: np.random.Generator
) -> list[Episode]:
    cycle_s = 0.93 * 3600 / route.handovers_per_hour
    assisted_share = 0.35 + 0.4 * route.driver.trust
    demand = np.sum(list(demands.values()), axis=0)
    to_hand_over = _exposure(ease, cycle_s * (1 - assisted_share))
    to_take_over = _exposure(demand, cycle_s * assisted_share)

    episodes = []
    parking = len(ease) - int(rng.integers(4 * HZ, 14 * HZ))
    start = _next(to_hand_over, 0, rng)
    while start < parking - 4 * HZ:
        end = min(_next(to_take_over, start + 4 * HZ, rng), parking)
        at_end = np.array([curve[end] for curve in demands.values()])
        cause = str(rng.choice(list(demands), p=at_end / at_end.sum()))
        episodes.append(_episode(route.driver, start, end, cause, rng))
        quick = rng.random() < _QUICK_RETURN_SHARE and cause not in ("stop", "turn")
        start = end + int(rng.integers(2 * HZ, 6 * HZ)) if quick else _next(to_hand_over, end + 4 * HZ, rng)
    return episodes


def _exposure(urge: np.ndarray, mean_wait_s: float) -> np.ndarray:
    """The cumulative hazard of something that follows `urge` and takes `mean_wait_s` to happen."""
    return np.cumsum(urge) / max(urge.mean(), 1e-9) / (mean_wait_s * HZ)


def _next(exposure: np.ndarray, earliest: int, rng: np.random.Generator) -> int:
    """The step at which it next happens; past the route's end if it never does."""
    return int(np.searchsorted(exposure, exposure[min(earliest, len(exposure) - 1)] + rng.exponential()))


def _episode(driver: Driver, start: int, end: int, cause: str, rng: np.random.Generator) -> Episode:
    if driver.stack == "stock":
        mode = "longitudinal"
    elif driver.fork:
        mode = str(rng.choice(["both", "lateral", "staggered"], p=[0.45, 0.3, 0.25]))
    else:
        mode = "both"
    override = SCENES[cause].answer if cause in SCENES and rng.random() < 0.8 else str(rng.choice(OVERRIDES))
    # The brake ends assistance at once. A driver can steer or accelerate against it for a while.
    lead_s = rng.exponential(0.3) if override == "brake" else rng.uniform(0.1, 2.8)
    onset = end - min(round(lead_s * HZ), 28)
    return Episode(start / HZ, end / HZ, mode, cause, None if rng.random() < _SYSTEM_SHARE else override, onset / HZ)


def _blips(engaged: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Flickers of the flags, too short to be events and well clear of the real ones and of each other."""
    steps = len(engaged)
    settled = np.isin(np.round(ahead(trailing(engaged, 8), 4), 6), (0, 1))
    settled[: 4 * HZ] = settled[-4 * HZ :] = False
    starts = arrivals(rng, 0.1 * settled)
    starts = starts[np.diff(starts, prepend=-np.inf) > 4]
    return pulses(steps, starts, rng.uniform(0.2, 0.7, len(starts))) > 0
