from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from opendbc.car.values import PLATFORMS

from baton_assets.recordings.simulator import DEMO, PAPER, Fleet, plan_fleet
from baton_assets.recordings.simulator.control import simulate_control
from baton_assets.recordings.simulator.messages import DBC
from baton_assets.recordings.simulator.plan import CAN_CARS
from baton_assets.recordings.simulator.road import simulate_road
from baton_models.support.errors import UsageError
from baton_models.tables import STACKS


def sound(fleet):
    return [route for route in plan_fleet(fleet) if not route.fault]


def test_the_paper_preset_has_the_papers_size_and_skew():
    routes = sound(PAPER)
    hours = Counter()
    for route in routes:
        hours[route.driver.device] += route.duration_s / 3600
    ranked = np.sort(list(hours.values()))[::-1]
    cars = {route.car for route in routes}
    assert (len(routes), len(ranked), len(cars)) == (565, 150, 99)
    assert cars <= set(PLATFORMS) - {"MOCK"}
    assert ranked.sum() == pytest.approx(162.1, abs=0.01)
    assert [ranked[:5].sum() / ranked.sum(), np.median(ranked), ranked[0]] == pytest.approx([0.31, 0.41, 22.7], rel=0.1)


@pytest.mark.parametrize(("fleet", "low", "high"), [(DEMO, 300, 400), (PAPER, 1620, 1980)])
@pytest.mark.slow
def test_the_presets_event_counts(fleet, low, high):
    assert low <= sum(len(simulate_control(route, simulate_road(route)).episodes) for route in sound(fleet)) <= high


def test_the_demo_has_every_kind_of_driver_and_route():
    routes = sound(DEMO)
    assert {route.driver.stack for route in routes} == set(STACKS)
    assert {route.driver.right_hand_drive for route in routes} == {True, False}
    assert {name for route in routes for name in route.missing} == {"radar", "gps", "driver_state", "imu"}
    assert {(route.vehicle_hz, route.raw_log) for route in routes} == {(10, 0), (10, 1), (100, 0), (100, 1)}
    assert any(route.gaps for route in routes)
    assert len({(route.driver, route.car) for route in routes}) > DEMO.drivers


@pytest.mark.parametrize("seed", range(40))
def test_any_fleet_gets_what_it_asks_for(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(1, 15))
    raw_logs = int(rng.integers(count + 1))
    fleet = Fleet(
        seed=seed,
        routes=count,
        hours=count * rng.choice([41, 90, 2000]) / 3600,
        drivers=int(rng.integers(1, count + 1)),
        cars=int(rng.integers(1, 20)),
        raw_logs=raw_logs,
        videos=int(rng.integers(count - raw_logs + 1)),
        faults=True,
    )
    routes = sound(fleet)
    assert len({(route.driver.device, route.name) for route in plan_fleet(fleet)}) == count + 5
    assert len({route.driver.device for route in routes}) == fleet.drivers
    assert len({route.car for route in routes}) <= fleet.cars
    assert sum(route.duration_s for route in routes) == pytest.approx(fleet.hours * 3600, abs=1)
    assert min(route.duration_s for route in routes) >= 40
    assert sum(route.raw_log and route.car in CAN_CARS for route in routes) == fleet.raw_logs
    assert sum(route.video and not route.raw_log for route in routes) == fleet.videos


def test_faults_and_features_leave_the_sound_routes_alone():
    assert plan_fleet(replace(DEMO, faults=False, features=False)) == plan_fleet(DEMO)[: DEMO.routes]


def test_raw_logs_are_packed_with_their_cars_own_dbc():
    assert {PLATFORMS[car].config.dbc_dict["pt"] for car in CAN_CARS} == {DBC}


@pytest.mark.parametrize(
    "wrong",
    [{"seed": -1}, {"routes": 0}, {"drivers": 13}, {"hours": 0.01}, {"hours": 1e9}, {"hours": np.nan}, {"videos": 13}],
)
def test_an_impossible_fleet_is_refused_by_name(wrong):
    with pytest.raises(UsageError, match=f"^{next(iter(wrong))} must be between"):
        Fleet(**wrong)
