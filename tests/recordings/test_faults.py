"""What goes wrong in the field with raw logs. CAN, archives and bundles have their own files."""

import bz2
import gzip
import math
import pickle
import struct
import tracemalloc
from datetime import UTC, datetime

import pytest
import zstandard

from baton_assets.recordings import limits
from baton_assets.recordings.discovery import find
from baton_assets.recordings.source import RecordingError
from baton_assets.recordings.tables import ROUTE_TABLES
from tests.recordings.logs import (
    BOOT_S,
    DEVICE,
    ROUTE,
    can,
    car_state,
    decode_source,
    decoded,
    event,
    opening,
    segment,
    write,
    write_route,
)


def times(result):
    return result.vehicle["time_s"].to_list()


def test_every_table_is_written_in_its_schema(tmp_path):
    result = decoded(write_route(tmp_path, segment(0)))
    assert {name: result[name].schema for name in ROUTE_TABLES} == {name: t.schema for name, t in ROUTE_TABLES.items()}
    assert sorted(result.files) == sorted(f"{name}.parquet" for name in ROUTE_TABLES)
    assert (result.facts.rows["vehicle_dynamics"], result.facts.rows["imu"], times(result)[0]) == (60, 0, 0)
    assert result.facts.origin_s == pytest.approx(BOOT_S, abs=0.002)
    assert (result.facts.software, result.facts.device_type, result.facts.notes) == ("0.9.7", "tici", ())
    assert pickle.loads(pickle.dumps(result.facts)) == result.facts


def test_a_log_cut_within_a_message_keeps_the_whole_ones(tmp_path):
    result = decoded(write_route(tmp_path, b"".join(segment(0))[:-13]))
    assert result.vehicle.height == 59
    assert "segment 0: its rlog is cut off or damaged; 61 whole messages were kept" in result.notes


@pytest.mark.parametrize("compress", [zstandard.compress, lambda data: bz2.compress(data, 1), gzip.compress])
def test_a_log_cut_within_a_compressed_frame_keeps_its_start(tmp_path, compress):
    whole = decoded(write_route(tmp_path / "whole", messages := segment(0, hz=100, seconds=60)))
    packed = compress(b"".join(messages))
    cut = decoded(write_route(tmp_path / "cut", packed[: len(packed) * 3 // 4]))
    assert 3000 < cut.vehicle.height < 6000
    assert cut.vehicle.equals(whole.vehicle.head(cut.vehicle.height))
    assert "cut off" in cut.notes


def test_a_log_that_stops_between_messages_is_told_by_its_end_mark(tmp_path):
    start, end = event(-1, sentinel={"type": "startOfRoute"}), event(6, sentinel={"type": "endOfRoute"})
    assert "stops before its end mark" in decoded(write_route(tmp_path / "a", [start, *segment(0)])).notes
    assert decoded(write_route(tmp_path / "b", [start, *segment(0), end])).notes == ""


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"<html>403 Forbidden</html>", "is not an openpilot log"),
        (bytes(4096), "is not an openpilot log"),
    ],
)
def test_an_unreadable_segment_is_a_gap_and_alone_an_error(tmp_path, content, cause):
    result = decoded(write_route(tmp_path / "gap", segment(0), content, segment(2)))
    assert result.vehicle.height == 120
    assert f"segment 1: its rlog {cause}" in result.notes
    with pytest.raises(RecordingError, match=f"--0/rlog: {cause}"):
        decoded(write_route(tmp_path / "alone", content))


def test_compression_is_told_by_content(tmp_path):
    data = b"".join(segment(0))
    plain = decoded(write_route(tmp_path / "plain", data))
    halves = data[:1001], data[1001:]
    for at, packed in enumerate([data, *(b"".join(map(pack, halves)) for pack in (zstandard.compress, bz2.compress))]):
        for name in ("rlog", "rlog.bz2"):
            result = decoded(write_route(tmp_path / f"copy{at}{name}", packed, name=name))
            assert (result.files, result.facts) == (plain.files, plain.facts)


def test_unknown_and_fork_events_are_skipped_and_counted(tmp_path):
    unknown = bytearray(event(1, x2=None))
    unknown[24:26] = struct.pack("<H", 999)
    result = decoded(write_route(tmp_path, [*segment(0), bytes(unknown), event(2, fork107=None), event(2, x6=None)]))
    assert result.vehicle.height == 60
    assert result.facts.remarks == (
        "1 events of a fork were skipped (segment 0)",
        "1 events of an unknown kind were skipped (segment 0)",
    )
    assert result.notes.startswith("there are no rows of planning, radar, driver_state, imu; they may be in events")


def test_nothing_bridges_a_missing_segment(tmp_path):
    write_route(tmp_path, [*segment(0), event(5.95, carControl={"latActive": True})])
    write(tmp_path / f"{ROUTE}--2" / "rlog", segment(2))
    result = decoded(tmp_path)
    assert result.vehicle["time_s"].diff().max() > 6
    assert result.vehicle["cc_latActive"].null_count() == 120
    assert "1 segments have no log (segment 1)" in result.notes


def test_steering_carries_over_a_segments_edge_and_outlasts_cruise(tmp_path):
    first = [*opening(), event(0, carControl={"latActive": True}), car_state(0.1, cruise=True)]
    vehicle = decoded(write_route(tmp_path, first, [car_state(0.2, cruise=False)])).vehicle
    assert vehicle.select("cruiseState_enabled", "cc_latActive").rows() == [(1, 1), (0, 1)]


def test_the_best_log_of_each_segment_in_numeric_order(tmp_path):
    for number, names in {2: ["qlog"], 9: ["rlog", "qlog"], 10: ["rlog"]}.items():
        for name in names:
            write(tmp_path / f"{ROUTE}--{number}" / name, segment(number, hz=100 if name == "rlog" else 10))
    result = decoded(tmp_path)
    assert result.vehicle.height == 60 + 600 + 600
    assert result.vehicle["vEgo"].is_sorted()


def test_the_qlog_fills_in_where_the_rlog_is_cut_off(tmp_path):
    write_route(tmp_path, b"".join(segment(0, hz=100)[:303])[:-1])
    result = decoded(write_route(tmp_path, segment(0), name="qlog"))
    assert result.vehicle.height == 300 + 30


def test_time_that_steps_back_gives_ordered_rows_and_no_message_twice(tmp_path):
    first, second, third = segment(0), segment(1), segment(2)
    clean = decoded(write_route(tmp_path / "clean", first, second, third))
    tangled = write_route(tmp_path / "tangled", third, first[:-3] + second[:9], first[-9:] + second + second[-2:])
    assert decoded(tangled).vehicle.equals(clean.vehicle)


def test_can_frames_of_one_instant_are_all_kept_and_a_repeated_packet_once(tmp_path):
    frame, other = (0x25, bytes(8), 0), (0x25, b"\0\2" + bytes(6), 0)
    packets = [can(5.99, frame, frame), can(5.99, other)]
    result = decoded(write_route(tmp_path, segment(0) + packets + packets[:1], packets[1:] + segment(1)))
    assert result.signal("STEER_ANGLE_SENSOR", "STEER_ANGLE") == [0, 0, 3]


def test_the_date_comes_from_gps_and_not_from_a_stale_fix(tmp_path):
    def fix(seconds, unix_s):
        return event(seconds, gpsLocation={"hasFix": True, "latitude": 1, "unixTimestampMillis": 1000 * unix_s})

    drive = [*opening(), car_state(0), car_state(5)]
    fixes = [fix(1, 315_964_800), fix(2, 1_700_000_002), fix(3, 1_700_000_003)]
    result = decoded(write_route(tmp_path / "gps", drive + fixes))
    assert (result.facts.started_at, times(result)) == (datetime.fromtimestamp(1_700_000_000, UTC), [0, 5])
    assert decoded(write_route(tmp_path / "none", drive)).facts.started_at is None


def test_frames_are_placed_by_logged_time(tmp_path):
    def frame(index, seconds, number=7):
        stamp = round((BOOT_S + seconds) * 1e9)
        return event(seconds + 0.03, roadEncodeIdx={"segmentNum": number, "segmentId": index, "timestampEof": stamp})

    # The counter starts at 500, two frames were dropped, and the last frame is logged with the next segment.
    first = [*opening(), car_state(0), frame(500, 0.0), frame(501, 0.05), frame(502, 0.2)]
    write_route(tmp_path, first, [frame(503, 0.25), frame(0, 0.3, 8), frame(1, 0.35, 8)])
    write(tmp_path / f"{ROUTE}--0" / "fcamera.hevc", b"video")
    result = decoded(tmp_path)
    placed = result["frame_times"].filter(role="fcamera").drop("role").rows()
    assert placed == [(0, 0, 0), (0, 1, 0.05), (0, 2, 0.2), (0, 3, 0.25), (1, 0, 0.3), (1, 1, 0.35)]
    assert [(video.camera, video.role, video.segment) for video in result.facts.videos] == [("road", "fcamera", 0)]


def test_nan_infinity_and_an_unknown_state_are_null(tmp_path):
    state = bytearray(event(0, controlsState={"longControlState": "starting"}))
    state[state.rindex(3)] = 9
    messages = [*opening(), bytes(state), car_state(0, vEgo=math.nan, aEgo=math.inf, brake=1)]
    row = decoded(write_route(tmp_path, messages)).vehicle.select("vEgo", "aEgo", "cs_longControlState", "brake").row(0)
    assert row == (None, None, None, 1)


@pytest.mark.parametrize(
    ("logged", "model"),
    [
        ("TOYOTA RAV4 2017", "TOYOTA_RAV4"),
        ("mock", "MOCK"),
        ("HONDA CLARITY 2018", "HONDA_CLARITY"),
        ("CAR 1HGCM82633A004352", None),
    ],
)
def test_car_names(tmp_path, logged, model):
    result = decoded(write_route(tmp_path, [*segment(0, car=logged), can(1, (0x25, bytes(8), 0))]), car="HONDA_CIVIC")
    assert (result.facts.vehicle_model, result.vehicle.height) == (model, 60)
    assert ("1 CAN frames are undecoded" in result.notes) == (model != "TOYOTA_RAV4")


def test_nothing_written_identifies_anyone(tmp_path):
    result = decoded(write_route(tmp_path, [*segment(0, version=f"0.9.7-{DEVICE}-alice"), b"cut"]))
    everything = result.facts.model_dump_json().encode() + b"".join(result.files.values())
    assert result.facts.software == "0.9.7"
    assert not any(secret.encode() in everything for secret in (DEVICE, "alice", "TESTVIN", ROUTE, tmp_path.name))


def test_copies_share_a_mark_and_other_drives_do_not(tmp_path):
    def marks(name, *segments):
        return set(decoded(write_route(tmp_path / name, *segments)).facts.marks)

    full = segment(0, hz=100), segment(1, hz=100)
    whole = marks("whole", *full)
    assert whole & marks("qlog", segment(0), segment(1))
    assert whole & marks("qlog of another phase", full[0][:2] + full[0][5::10])
    assert whole & marks("second segment", full[1])
    assert whole & marks("cut", full[0][:520])
    assert not whole & marks("other", segment(0, hz=100, seed=1))
    steady = [*opening(), *(car_state(step / 10) for step in range(200))]
    assert not marks("made up", [*steady, car_state(20)]) & marks("made up too", [*steady, car_state(20, cruise=True)])


def test_the_bytes_do_not_depend_on_threads(tmp_path):
    write_route(tmp_path, *([*segment(number), can(6 * number, (0x25, bytes(8), 0))] for number in range(7)))
    one, many = decoded(tmp_path), decoded(tmp_path, threads=4)
    assert (one.files, one.facts) == (many.files, many.facts)


def test_segments_of_two_devices_are_not_one_route(tmp_path):
    with pytest.raises(RecordingError, match="its segments come from 2 devices"):
        decoded(write_route(tmp_path, segment(0), segment(1, device="f" * 16)))


def test_segments_that_overlap_by_seconds_are_noted(tmp_path):
    result = decoded(write_route(tmp_path, segment(0), segment(0, seed=1)))
    assert "1 segments start over 2 s before the last one ends" in result.notes


def test_a_vanished_file_fails_the_route(tmp_path):
    (source,) = find(write_route(tmp_path, segment(0), segment(1)))
    (tmp_path / f"{ROUTE}--1" / "rlog").unlink()
    with pytest.raises(RecordingError, match="--1/rlog: the file has vanished"):
        decode_source(source, tmp_path)


def test_a_pointer_loop_and_an_endless_list_cost_only_their_events(tmp_path):
    loop = bytearray(car_state(7))
    loop[32:40] = struct.pack("<II", 2 | 3 << 3, 0)
    endless = bytearray(can(7, (1, b"", 0)))
    endless[40:48] = struct.pack("<II", (2**29 - 1) << 2, 0)
    result = decoded(write_route(tmp_path, [*segment(0), bytes(loop), bytes(endless)]))
    assert result.vehicle.height == 60
    assert "2 events with a broken pointer were skipped" in result.notes


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (bytes(2**20), "is not an openpilot log"),
        (event(0, lateralPlan={"x1": bytes(2**20)}), "refused: its content is over the limit of 512 MiB"),
        (event(0, x2=None) * 2**15, "refused: it has over the limit of 1,000,000 events"),
        (can(0, *[(1, b"", 0)] * 2**12) * 16, "refused: it has over the limit of 2,000,000 CAN frames"),
    ],
    ids=["zeros", "bytes", "events", "frames"],
)
def test_a_bomb_is_refused_within_a_memory_cap(tmp_path, message, cause):
    decoded(write_route(tmp_path / "warm", [*segment(0), can(1, (1, b"", 0))]))
    bomb = write_route(tmp_path / "bomb", zstandard.compress(message) * 4096)
    tracemalloc.start()
    try:
        with pytest.raises(RecordingError, match=cause):
            decoded(bomb)
        assert tracemalloc.get_traced_memory()[1] < 128 * limits.MIB
    finally:
        tracemalloc.stop()
