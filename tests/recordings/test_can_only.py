"""Recordings that have only CAN: a log without `carState`, a candump file and a comma2k19 segment."""

import gzip
from functools import cache

import numpy as np
import polars as pl
import pytest
from opendbc.can.packer import CANPacker

from baton_assets.recordings.can.car import car_of
from baton_assets.recordings.can.feeds import channel_feeds
from baton_assets.recordings.can.frames import from_columns
from baton_assets.recordings.can.replay import Replay
from baton_assets.recordings.source import RecordingError
from tests.recordings.logs import ROUTE, can, decoded, opening, write, write_route

CAR = "TOYOTA_RAV4"


@cache
def packets(cruise=True):
    """Two seconds at 20 m/s, with cruise engaged after the first. No message tells of the brake or the blinkers."""
    packer, wheels = (
        CANPacker("toyota_new_mc_pt_generated"),
        {f"WHEEL_SPEED_{at}": 72 for at in ("FL", "FR", "RL", "RR")},
    )
    return [
        (
            tick / 100,
            [
                packer.make_can_msg("WHEEL_SPEEDS", 0, wheels),
                packer.make_can_msg("STEER_ANGLE_SENSOR", 0, {"STEER_ANGLE": 4.5}),
                *[packer.make_can_msg("PCM_CRUISE", 0, {"CRUISE_ACTIVE": tick >= 100, "GAS_RELEASED": 1})] * cruise,
            ],
        )
        for tick in range(200)
    ]


def as_log(folder, cruise=True):
    messages = [can(time, *frames) for time, frames in packets(cruise)]
    return write_route(folder, opening(car=None) + messages[:150], messages[150:])


def candump_text(line):
    rows = ((1_700_000_000 + time + at / 1e4, *frame) for time, frames in packets() for at, frame in enumerate(frames))
    return "".join(line(*row) for row in rows).encode()


def logged(time, address, data, bus):
    return f"({time:.6f}) can{bus} {address:03X}#{data.hex().upper()}\n"


def as_candump(folder):
    return write(folder / "candump-2023-11-14_221320.log", candump_text(logged))


def as_packed_fd_candump(folder):
    return write(
        folder / "drive.log.gz", gzip.compress(candump_text(logged).replace(b"#", b"##1").replace(b"\n", b"\r\n"))
    )


def as_printed_candump(folder):
    text = candump_text(
        lambda time, at, data, bus: f" ({time:.6f})  vcan{bus}  {at:03X}   [{len(data)}]  {data.hex(' ')}\n"
    )
    return write(folder / "drive.txt", text)


def as_comma2k19(folder):
    rows = [(500 + time + at / 1e4, *frame) for time, frames in packets() for at, frame in enumerate(frames)]
    raw = folder / f"0123456789abcdef|{ROUTE}" / "3" / "processed_log" / "CAN" / "raw_can"
    raw.mkdir(parents=True)
    for name, column in zip(("t", "address", "data", "src"), zip(*rows, strict=True), strict=True):
        with (raw / name).open("wb") as file:
            np.save(file, np.array(column))
    return folder


@pytest.mark.parametrize("lay_out", [as_log, as_candump, as_packed_fd_candump, as_printed_candump, as_comma2k19])
def test_can_alone_gives_the_vehicle_stream(tmp_path, lay_out):
    result = decoded(lay_out(tmp_path), car="toyota rav4")
    vehicle = result.vehicle.filter(pl.col("time_s") > 0)
    assert (result.facts.vehicle_model, result.vehicle["time_s"][0]) == (CAR, 0)
    assert result.vehicle.height in (200, 201)
    assert vehicle.select("vEgo", "steeringAngleDeg", "gasPressed").unique().rows() == [(20, 4.5, 0)]
    assert 1 <= vehicle.filter(cruiseState_enabled=1)["time_s"][0] <= 1.01
    for unknown in (
        "cc_latActive",
        "actuators_accel",
        "gas",
        "brake",
        "brakePressed",
        "leftBlinker",
        "steeringPressed",
    ):
        assert vehicle[unknown].is_null().all(), unknown
    assert result.signal("WHEEL_SPEEDS", "WHEEL_SPEED_RR") == pytest.approx([72] * 200)
    assert "checksum" not in result.notes


def test_a_flag_whose_message_never_comes_is_null_and_not_zero(tmp_path):
    assert decoded(as_log(tmp_path, cruise=False), car=CAR).vehicle["cruiseState_enabled"].is_null().all()


def test_nothing_is_held_over_a_gap_or_after_its_message_stops(tmp_path):
    (_, engaged), (_, without_cruise) = packets()[-1], packets(False)[-1]
    messages = [can(tick / 100, *(engaged if tick < 150 else without_cruise)) for tick in range(400)]
    messages += [can(9, *engaged), can(20, *without_cruise)]
    cruise = decoded(write_route(tmp_path, opening() + messages)).vehicle["cruiseState_enabled"].to_list()
    assert (cruise[300], cruise[399], cruise[-2], cruise[-1]) == (1, None, 1, None)


@pytest.mark.parametrize(
    ("car", "cause"),
    [
        (None, "it names no car; give --car"),
        ("TRABANT", "no interface for the car 'TRABANT'"),
        ("MAZDA_CX5", "is that the car"),
    ],
)
def test_a_missing_or_wrong_car_is_named_as_the_cause(tmp_path, car, cause):
    with pytest.raises(RecordingError, match=cause):
        decoded(as_candump(tmp_path), car=car)


def test_a_candump_file_with_stray_lines_and_a_cut_end(tmp_path):
    stray = b"(1700000003.0) can0 123#R\n\nwrite: No buffer space\n(1700000003.0) can0 20000004#0004000000000000\n"
    result = decoded(write(tmp_path / "a.log", candump_text(logged) + stray + b"(1700000003.1) can0 025#00"), car=CAR)
    assert len(result.signal("STEER_ANGLE_SENSOR", "STEER_ANGLE")) == 200
    assert "3 lines that are no data frame were skipped" in result.notes
    assert "is cut off" in result.notes


def test_a_candump_file_without_times_is_refused(tmp_path):
    with pytest.raises(RecordingError, match="record with `candump -l`"):
        decoded(write(tmp_path / "a.log", b"  can0  025   [2]  00 02\n" * 9), car=CAR)


def test_a_comma2k19_array_is_never_unpickled(tmp_path):
    (path,) = as_comma2k19(tmp_path).rglob("address")
    with path.open("wb") as file:
        np.save(file, np.array([{}] * 600), allow_pickle=True)
    with pytest.raises(RecordingError, match="raw_can/address: is cut off, or not a NumPy array"):
        decoded(tmp_path, car=CAR)


@pytest.mark.parametrize(
    "car", ["HONDA_CIVIC", "HYUNDAI_IONIQ_5", "TESLA_MODEL_3", "VOLKSWAGEN_GOLF_MK7", "FORD_F_150_MK14"]
)
def test_other_makes_have_feeds_for_what_the_protocol_needs(car):
    feeds = channel_feeds(car_of(car, {}))
    assert [name for name, found in feeds.items() if not 1 <= len(found) <= 3] in ([], ["brake"])


@pytest.mark.parametrize(
    ("car", "message", "signal", "held"),
    [(CAR, "BLINKERS_STATE", "TURN_SIGNALS", 1), ("HONDA_CIVIC", "SCM_FEEDBACK", "LEFT_BLINKER", None)],
)
def test_a_blinker_is_held_only_where_its_message_is_sent_on_a_change(car, message, signal, held):
    replay = Replay(found := car_of(car, {}))
    address, data, _ = CANPacker(found.dbcs[0][0]).make_can_msg(message, 0, {signal: 1})
    zeros, payloads = np.zeros(13, int), np.tile(np.frombuffer(data, np.uint8), (13, 1))
    frames = from_columns(np.arange(1, 14) * 10**9, np.array([address, *[1] * 12]), zeros, zeros + len(data), payloads)
    first, *_, last = pl.Series(replay.vehicle_rows(frames)["leftBlinker"], nan_to_null=True)
    assert (first, last) == (1, held)
