"""The bundles and splits of a replica of the authors' dataset. Every oddity of the real one is planted here.

The names of cars are theirs. Every device, person and route is made up.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from baton_assets.recordings.simulator.fleet import SHORTEST_ROUTE_S, Fleet
from baton_assets.recordings.simulator.plan import SEGMENT_S, THINNED_HZ, Route, keyed, plan_fleet
from baton_models.support.errors import UsageError
from baton_models.tables import PARTS

LEAST_DRIVERS = 9
SAMPLE_ROUTES = 43
TWO_NAMES = {
    **{"CHEVROLET_BOLT_EUV": "train", "CHEVROLET_BOLT_EUV_2022": "test"},
    **{"NISSAN_LEAF": "train", "NISSAN_LEAF_2018": "test"},
    **{"KIA_EV6_2022": "val", "KIA_EV6": "test"},
}
"""Three cars, each under two names on two sides of `cross_vehicle`."""
_ODD_CARS = (*TWO_NAMES, "Unknown", "TESLA_AP3_MODEL_3")
_PEOPLE = ("Ada_Example", "bo-sample")
"""Device folders that are a person's name."""
_SHARES = dict(zip(PARTS, (0.7, 0.15, 0.15), strict=True))
_UNLISTED_SHARE = 781 / 565 - 1
_LONGEST_S = 344 * 60
_SPREAD = 1.34
"""Of the logarithm of a route's length. It gives their median of 7 minutes, where the mean is 17."""


@dataclass(frozen=True)
class Bundle:
    route: Route
    seconds: float
    """How much of the drive the files hold."""
    labelled_s: float
    """How much of it the tables describe: more than the files for some, and 0 for one that they don't list."""
    late_s: float = 0.0
    """How far the tables' clock is ahead of the files'."""
    empty_video: bool = False

    @property
    def their_id(self) -> str:
        route = self.route
        if route.driver.numbered:
            return f"{route.driver.device}/{route.name}"
        last = int(np.ceil(max(self.seconds, self.labelled_s) / SEGMENT_S)) - 1
        return f"{route.car}/{route.driver.device}/{route.name}/route_0-{last}"


def plan_corpus(fleet: Fleet) -> list[Bundle]:
    """The fleet's routes, which the tables list, and then some that they don't."""
    if fleet.drivers < LEAST_DRIVERS or fleet.routes < fleet.drivers + 3:
        raise UsageError(f"a replica needs {LEAST_DRIVERS} drivers, and three routes more than drivers")
    routes = _renamed(_spread_out(plan_fleet(replace(fleet, routes=fleet.routes - 1, raw_logs=0, faults=False))))
    listed = [Bundle(route, route.duration_s, route.duration_s) for route in routes]
    owned = Counter(route.driver for route in routes)
    by_length = sorted(range(len(routes)), key=lambda k: routes[k].duration_s)
    tiny = next(k for k in by_length if owned[routes[k].driver] > 1 and not routes[k].video)
    *others, shifted, twice = (k for k in by_length if k != tiny)

    listed[tiny] = Bundle(replace(routes[tiny], vehicle_hz=THINNED_HZ), 1.0, 1.0)
    listed[shifted] = replace(listed[shifted], late_s=1.5)
    for k in others[::5]:
        listed[k] = replace(listed[k], seconds=round(0.93 * routes[k].duration_s, 1))
    listed[others[1]] = replace(listed[others[1]], empty_video=True)
    # Of a long fleet, a route of some minutes is listed twice, and not the longest.
    twice = next((k for k in reversed(others[2::5]) if 3 * SEGMENT_S < routes[k].duration_s < 600), twice)
    shorter_s = SEGMENT_S * (np.ceil(routes[twice].duration_s / SEGMENT_S) - 1)
    listed += [Bundle(routes[twice], shorter_s, shorter_s)] if shorter_s else []

    rng = keyed("unlisted", fleet.seed)
    unlisted = [
        Route((fleet.seed, fleet.routes + k), SEGMENT_S, like.driver, like.car if k else "MOCK", name, vehicle_hz=10)
        for k, like in enumerate(routes[: round(_UNLISTED_SHARE * fleet.routes)])
        if (name := f"{fleet.routes + k + 1:08x}--{rng.bytes(5).hex()}")
    ]
    return [*listed, *(Bundle(route, SEGMENT_S, 0) for route in unlisted)]


def plan_sample(corpus: list[Bundle]) -> list[Bundle]:
    """Other drives than the corpus's, one for each driver, as `driver_N/route_M`."""
    longest = {one.route.driver: one.route for one in sorted(corpus, key=lambda one: one.labelled_s)}
    routes = [
        replace(
            route,
            seed=(*route.seed, 1),
            duration_s=min(route.duration_s, 600),
            driver=replace(route.driver, device=f"driver_{number}"),
            name=f"route_{number % 3 + 1}",
        )
        for number, route in enumerate(list(longest.values())[:SAMPLE_ROUTES], 1)
    ]
    return [Bundle(route, route.duration_s, 0) for route in routes]


def plan_splits(listed: list[Bundle]) -> dict[str, dict[str, str]]:
    """By the name of each split, each route id's part."""
    by_device = defaultdict(list)
    for route in sorted({one.route for one in listed}, key=lambda route: route.started_at):
        by_device[route.driver.device].append(route)
    in_time: dict[Route, str] = {}
    for routes in by_device.values():
        held_out = max(1, round(0.15 * len(routes))) if len(routes) >= len(PARTS) else 0
        parts = ["train"] * (len(routes) - 2 * held_out) + ["val"] * held_out + ["test"] * held_out
        in_time |= dict(zip(routes, parts, strict=True))
    return {
        "cross_driver": _deal(listed, lambda one: one.route.driver.device, {}),
        "cross_vehicle": _deal(listed, lambda one: one.route.car, TWO_NAMES),
        "random": _deal(listed, lambda one: one.route.name, {}),
        "within_device_temporal": {bundle.their_id: in_time[bundle.route] for bundle in listed},
    }


def _deal(listed: list[Bundle], group_of: Callable[[Bundle], str], fixed: Mapping[str, str]) -> dict[str, str]:
    """Each group goes to the part that is furthest from its share, the longest first."""
    seconds: dict[str, float] = defaultdict(float)
    for bundle in listed:
        seconds[group_of(bundle)] += bundle.labelled_s
    parts, filled = {}, dict.fromkeys(PARTS, 0.0)
    for group in sorted(seconds, key=lambda group: (group not in fixed, -seconds[group], group)):
        parts[group] = fixed.get(group) or min(PARTS, key=lambda part: filled[part] / _SHARES[part])
        filled[parts[group]] += seconds[group]
    return {bundle.their_id: parts[group_of(bundle)] for bundle in listed}


def _spread_out(routes: list[Route]) -> list[Route]:
    """The same hours in all, from under a minute to hours. Routes with video stay short."""
    free = sorted((k for k, route in enumerate(routes) if not route.video), key=lambda k: routes[k].duration_s)
    spare_s = sum(routes[k].duration_s - SHORTEST_ROUTE_S for k in free)
    weights = np.exp(_SPREAD * np.array([NormalDist().inv_cdf((n + 0.5) / len(free)) for n in range(len(free))]))
    weights = np.minimum(weights, weights.sum() * _LONGEST_S / spare_s)
    lengths = dict(zip(free, np.round(SHORTEST_ROUTE_S + spare_s * weights / weights.sum(), 1).tolist(), strict=True))
    return [replace(route, duration_s=lengths.get(k, route.duration_s)) for k, route in enumerate(routes)]


def _renamed(routes: list[Route]) -> list[Route]:
    """The smallest contributors get the odd cars and the names. None is called `driver_N`, as only the sample's are."""
    smallest_first = [driver for driver, _ in reversed(Counter(route.driver for route in routes).most_common())]
    cars = dict(zip(smallest_first, _ODD_CARS, strict=False))
    devices = {driver: keyed(driver.device).bytes(8).hex() for driver in smallest_first if driver.numbered}
    devices |= dict(zip(smallest_first[1::5], _PEOPLE, strict=False))
    return [
        replace(
            route,
            car=cars.get(route.driver, route.car),
            driver=replace(route.driver, device=devices.get(route.driver, route.driver.device)),
            name=f"{k + 1:08x}--{keyed('name', k).bytes(5).hex()}" if route.driver.numbered else route.name,
        )
        for k, route in enumerate(routes)
    ]
