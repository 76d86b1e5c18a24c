"""Who drives what, and for how long. The plan is drawn once; each route is then simulated from its own entry."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from statistics import NormalDist
from typing import Literal

import numpy as np
from opendbc.car.values import PLATFORMS

from baton_assets.recordings.simulator.fleet import SHORTEST_ROUTE_S, Fleet

Fault = Literal["too_short", "no_speed", "mock_car", "damaged_video", "duplicate"]

CAN_CARS = ("TOYOTA_COROLLA_TSS2", "TOYOTA_RAV4_TSS2", "TOYOTA_CAMRY_TSS2")
"""The cars of raw logs. They share one DBC."""
THINNED_HZ = 10
SEGMENT_S = 60
DEVICE_TYPE = "tici"
FIRST_DAY = datetime(2024, 3, 1, 8, tzinfo=UTC)

# Dealt out in turn from the largest contributor down, so that even a small fleet has some of each.
_BOTH, _STEERING = "openpilot_both", "openpilot_steering"
_STACKS = (_BOTH, _STEERING, _STEERING, "stock", _BOTH, _STEERING, _BOTH, _STEERING, _BOTH, "never_assisted", _STEERING)
_SOFTWARE = ("0.9.7", "2025.003", "0.9.4", "0.10.2", "2025.003", "0.9.7", "0.9.4")
_MISSING_SHARES = {"radar": 0.06, "gps": 0.1, "driver_state": 0.06, "imu": 0.06}


@dataclass(frozen=True)
class Driver:
    device: str = "0123456789abcdef"
    stack: str = _BOTH
    software: str = "0.9.7"
    right_hand_drive: bool = False
    trust: float = 0.5
    """From 0 to 1: the longer assistance stays on, and the further hands and eyes stray."""
    pace: float = 0.5
    """From 0 to 1: faster, closer and harder on the pedals."""

    @property
    def fork(self) -> bool:
        """A fork, numbered by year, can steer without cruise control."""
        return self.software.startswith("20")

    @property
    def numbered(self) -> bool:
        """Named as in the authors' sample set: `driver_N`, with routes `route_M`."""
        return self.device.startswith("driver_")

    @property
    def retired(self) -> tuple[str, ...]:
        """The channels that this software no longer fills."""
        return () if self.software.startswith("0.9") else ("gas", "occludedProb", "readyProb_1")


@dataclass(frozen=True)
class Route:
    seed: tuple[int, ...] = (0,)
    duration_s: float = 600.0
    driver: Driver = Driver()
    car: str = CAN_CARS[0]
    name: str = "00000001--0123456789"
    started_at: datetime = FIRST_DAY
    handovers_per_hour: float = 30.0
    vehicle_hz: int = 100
    missing: tuple[str, ...] = ()
    """Streams, or `gps`, that were not recorded."""
    gaps: int = 0
    raw_log: bool = False
    video: bool = False
    fault: Fault | None = None


def keyed(name: str, *numbers: int) -> np.random.Generator:
    """Random numbers that depend on nothing but the arguments, so one part's draws never shift another's."""
    return np.random.default_rng([*name.encode(), *numbers])


def plan_fleet(fleet: Fleet) -> list[Route]:
    """The fleet's routes in their order of arrival, then its faulty ones."""
    rng = keyed("plan", fleet.seed)
    drivers = [_driver(rank, rng) for rank in range(fleet.drivers)]
    shares = _shares(fleet)
    owners = rng.permutation(np.repeat(np.arange(fleet.drivers), _route_counts(fleet, shares)))
    cars = _cars(fleet, owners, rng)

    # Short routes go first to the three largest contributors, who have other routes to hold their hours.
    turn = _turns(owners)
    by_turn = sorted(range(fleet.routes), key=lambda k: (owners[k] >= 3, turn[k], owners[k]))
    raw = sorted(by_turn, key=lambda k: cars[k] not in CAN_CARS)[: fleet.raw_logs]
    is_raw = np.isin(np.arange(fleet.routes), raw)
    is_filmed = np.isin(np.arange(fleet.routes), [k for k in by_turn if not is_raw[k]][: fleet.videos])
    short = is_raw | is_filmed
    durations = _durations(fleet, shares, owners, short, rng)
    thinned = rng.permutation(fleet.routes) < round(fleet.thinned_share * fleet.routes)
    thinned[raw] = np.arange(len(raw)) % 3 > 0
    if fleet.drivers >= 20 and fleet.drivers - 1 not in owners[raw]:
        drivers[-1] = replace(drivers[-1], device=f"driver_{fleet.seed}{fleet.drivers}")

    routes = []
    for k, owner in enumerate(owners):
        started_at = FIRST_DAY + timedelta(hours=7 * k, seconds=int(rng.integers(3600)))
        missing = tuple(name for name, share in _MISSING_SHARES.items() if rng.random() < share)
        routes.append(
            Route(
                seed=(fleet.seed, k),
                duration_s=float(durations[k]),
                driver=drivers[owner],
                car=cars[k] if cars[k] in CAN_CARS or not is_raw[k] else CAN_CARS[0],
                name=_name(drivers[owner], started_at, k, rng),
                started_at=started_at,
                # A short route is there to be looked at, so something should happen on it.
                handovers_per_hour=120.0 if short[k] else fleet.handovers_per_hour,
                vehicle_hz=THINNED_HZ if thinned[k] else fleet.vehicle_hz,
                missing=() if short[k] else missing,
                gaps=int(rng.random() < 0.15 and durations[k] > 180 and not short[k]),
                raw_log=bool(is_raw[k]),
                video=bool(is_filmed[k]),
            )
        )
    return routes + (_faulty(fleet, routes, rng) if fleet.faults else [])


def _driver(rank: int, rng: np.random.Generator) -> Driver:
    return Driver(
        device=rng.bytes(8).hex(),
        stack=_STACKS[rank % len(_STACKS)],
        software=_SOFTWARE[rank % len(_SOFTWARE)],
        right_hand_drive=rank % 9 == 2,
        trust=float(rng.beta(3, 3)),
        pace=float(rng.beta(3, 3)),
    )


def _shares(fleet: Fleet) -> np.ndarray:
    """Each contributor's share of the hours, largest first: log-normal, with one enthusiast on top."""
    quantiles = [NormalDist().inv_cdf(1 - (rank + 0.5) / fleet.drivers) for rank in range(fleet.drivers)]
    weights = np.exp(fleet.skew * np.array(quantiles))
    weights[0] *= 1 + fleet.skew / 4
    return weights / weights.sum()


def _route_counts(fleet: Fleet, shares: np.ndarray) -> np.ndarray:
    spare = np.round(np.cumsum(shares) * (fleet.routes - fleet.drivers)).astype(int)
    return 1 + np.diff(spare, prepend=0)


def _turns(owners: np.ndarray) -> np.ndarray:
    """For each route, how many of its owner's routes came before it."""
    order = np.argsort(owners, kind="stable")
    turns = np.empty_like(owners)
    turns[order] = np.arange(len(owners)) - np.searchsorted(owners[order], owners[order])
    return turns


def _cars(fleet: Fleet, owners: np.ndarray, rng: np.random.Generator) -> list[str]:
    """Each route's car. Every fourth contributor moves the device to a second car for every third route."""
    others = sorted(set(map(str, PLATFORMS)) - {"MOCK", "COMMA_BODY", *CAN_CARS})
    models = [*CAN_CARS, *map(str, rng.permutation(others))][: fleet.cars]
    second = (owners % 4 == 0) & (_turns(owners) % 3 == 2)
    owned, which = np.unique(owners + second * fleet.drivers, return_inverse=True)
    popular = (rng.random(len(owned)) ** 2 * len(models)).astype(int)
    return [models[car if car < len(models) else popular[car]] for car in which]


def _durations(
    fleet: Fleet, shares: np.ndarray, owners: np.ndarray, short: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    total_s = fleet.hours * 3600
    least = np.where(short, min(70.0, total_s / fleet.routes), SHORTEST_ROUTE_S)
    weights = rng.lognormal(0, 0.4, fleet.routes) * (~short | short.all())
    weights *= shares[owners] / np.maximum(np.bincount(owners, weights)[owners], 1e-9)
    return np.round(least + (total_s - least.sum()) * weights / weights.sum(), 1)


def _name(driver: Driver, started_at: datetime, k: int, rng: np.random.Generator) -> str:
    counted = f"{k + 1:08x}--{rng.bytes(5).hex()}"
    if driver.numbered:
        return f"route_{k + 1}"
    return f"{started_at:%Y-%m-%d--%H-%M-%S}" if driver.software == "0.9.4" else counted


def _faulty(fleet: Fleet, sound: list[Route], rng: np.random.Generator) -> list[Route]:
    def renamed(route: Route, k: int) -> Route:
        return replace(route, name=_name(route.driver, FIRST_DAY + timedelta(hours=7 * k), k, rng))

    def another(k: int, fault: Fault, duration_s: float) -> Route:
        like = sound[k % len(sound)]
        route = Route((fleet.seed, k), duration_s, like.driver, like.car, vehicle_hz=THINNED_HZ, fault=fault)
        return renamed(route, k)

    k = len(sound)
    original = min(sound, key=lambda route: (route.raw_log, route.video, route.duration_s * route.vehicle_hz))
    return [
        another(k, "too_short", 18.0),
        another(k + 1, "no_speed", 60.0),
        replace(another(k + 2, "mock_car", 60.0), car="MOCK"),
        replace(another(k + 3, "damaged_video", 40.0), video=True),
        replace(renamed(original, k + 4), fault="duplicate"),
    ]
