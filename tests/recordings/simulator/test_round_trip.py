"""What the simulator writes, the readers must find and decode to the drive that it simulated."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from opendbc.can import CANParser
from polars.testing import assert_frame_equal

from baton_assets.protocol.quality import assess
from baton_assets.protocol.stretches import find_stretches
from baton_assets.recordings.decode import decode
from baton_assets.recordings.discovery import find
from baton_assets.recordings.simulator import (
    Fleet,
    Route,
    feature_files,
    plan_fleet,
    simulate_drive,
    source_name,
    write_fleet,
)
from baton_assets.recordings.simulator.messages import DBC, can_messages
from baton_models.schema.channels import STREAMS
from baton_models.schema.recipe import Recipe

FLEET = Fleet(routes=22, hours=0.4, drivers=20, vehicle_hz=20, raw_logs=3, videos=1, faults=True, features=True)
PLAN = plan_fleet(FLEET)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    write_fleet(FLEET, folder)
    return folder


@pytest.fixture(scope="module")
def read(folder, tmp_path_factory):
    sources = {(source.label or source.device_id, source.name): source for source in find(folder)}

    def read(route):
        source, out = sources[route.driver.device, source_name(route)], tmp_path_factory.mktemp("decoded")
        facts = decode(source, out, 1)
        return source, facts, {name: pl.read_parquet(out / f"{name}.parquet") for name in (*STREAMS, "gps", "forecast")}

    return read


@pytest.mark.slow
def test_every_route_is_found_as_simulated_and_has_features(folder):
    sources = find(folder)
    found = {(source.label or source.device_id, source.name) for source in sources if source.simulated}
    assert len(sources) == len(found) == len(PLAN)
    assert found == {(file.device, file.name) for file in feature_files(folder)}
    assert {name.count("/") for _, name in found} == {0, 1, 2}
    assert any(device.startswith("driver_") for device, _ in found)


@pytest.mark.parametrize("route", PLAN, ids=lambda route: route.name)
def test_a_route_decodes_to_its_drive(route, read):
    drive, (_, facts, tables) = simulate_drive(route), read(route)
    assert (facts.vehicle_model, facts.notes) == (route.car, ())
    for name in STREAMS:
        # Zeros before a channel's first other value may be null.
        driven = drive.streams[name]
        leading = {one.name: (one.abs().cum_max() == 0) & tables[name][one.name].is_null() for one in driven}
        expected = driven.with_columns(pl.when(~is_null).then(one) for one, is_null in leading.items())
        assert_frame_equal(tables[name], expected, rel_tol=0, abs_tol=1e-9)
    np.testing.assert_array_equal(tables["gps"]["latitude"], drive.gps["latitude"])
    assert_frame_equal(tables["forecast"], drive.forecast)
    assert facts.right_hand_drive == (route.driver.right_hand_drive and "driver_state" not in route.missing)
    if route.raw_log:
        assert abs(facts.started_at - route.started_at).total_seconds() < 1
        assert (facts.rows["can_signals"] > 0) == (route.vehicle_hz > 10)


@pytest.mark.slow
def test_only_the_planted_faults_are_rejected_each_for_its_reason(read):
    reasons = {"too_short": "too short", "no_speed": "have speed", "mock_car": "MOCK"}
    for route in PLAN:
        _, facts, tables = read(route)
        streams = {name: tables[name] for name in STREAMS}
        stretches = find_stretches(streams["vehicle_dynamics"], Recipe().signals)
        faults = assess(streams, stretches, facts.vehicle_model, Recipe().quality).faults
        assert len(faults) == (route.fault in reasons)
        assert all(reasons[route.fault] in fault for fault in faults)


@pytest.mark.slow
def test_only_the_duplicate_shares_a_mark(read):
    marks = [set(read(route)[1].marks) for route in PLAN]
    pairs = [(PLAN[j], PLAN[k]) for k in range(len(PLAN)) for j in range(k) if marks[j] & marks[k]]
    assert [replace(copy, name=original.name, fault=None) == original for original, copy in pairs] == [True]


def test_opendbc_reads_the_drive_back_from_its_can_frames():
    drive = simulate_drive(Route(duration_s=60, vehicle_hz=20, handovers_per_hour=200))
    parser, rows = CANParser(DBC, [("WHEEL_SPEEDS", 0), ("PCM_CRUISE", 0)], 0), []
    for time_s, _, frames in can_messages(drive):
        parser.update([(round(time_s * 1e9), [(frame["address"], frame["dat"], frame["src"]) for frame in frames])])
        rows.append((parser.vl["WHEEL_SPEEDS"]["WHEEL_SPEED_FL"] / 3.6, parser.vl["PCM_CRUISE"]["CRUISE_ACTIVE"]))
    speed, cruise = np.array(rows).T
    vehicle = drive.streams["vehicle_dynamics"]
    np.testing.assert_allclose(speed, vehicle["vEgo"], atol=0.002)
    np.testing.assert_array_equal(cruise[::3], vehicle["cruiseState_enabled"][::3])
    assert cruise.any()
