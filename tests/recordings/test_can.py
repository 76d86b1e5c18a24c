"""CAN signals against opendbc's own packer and parser."""

import math
import random
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from opendbc import DBC_PATH, get_generated_dbcs
from opendbc.can.packer import CANPacker
from opendbc.can.parser import CANParser
from opendbc.car.values import PLATFORMS

from baton_assets.recordings import limits
from baton_assets.recordings.can import checksums
from baton_assets.recordings.can.car import Car, car_of
from baton_assets.recordings.can.dbc import messages
from baton_assets.recordings.can.frames import from_columns
from baton_assets.recordings.can.signals import decode_frames
from tests.recordings.logs import can, decoded, segment, write_route

DBCS = sorted({*get_generated_dbcs(), *(path.stem for path in Path(DBC_PATH).glob("*.dbc"))})
TOYOTA = CANPacker("toyota_new_mc_pt_generated")


def as_frames(packed):
    data = np.frombuffer(b"".join(payload.ljust(64, b"\0") for _, payload, _ in packed), np.uint8).reshape(-1, 64)
    address, size, bus = np.array([(at & 0x7FFFFFFF, len(payload), bus) for at, payload, bus in packed]).T
    return from_columns(np.arange(len(packed)) * 1000, address, bus, size, data)


def random_frame(packer, message, generator):
    values = {
        signal.name: (generator.getrandbits(min(signal.size, 48)) - signal.is_signed * 2 ** (min(signal.size, 48) - 1))
        * signal.factor
        + signal.offset
        for signal in message.sigs.values()
        if signal.factor and not signal.type and max(signal.lsb, signal.msb) < 8 * message.size
    }
    return packer.make_can_msg(message.address, 0, values)


def with_can(tmp_path, *frames, car="TOYOTA_RAV4"):
    packets = [can(1 + at / 100, frame) for at, frame in enumerate(frames)]
    return decoded(write_route(tmp_path, segment(0, car=car) + packets))


def test_random_values_of_every_dbc_equal_can_parser():
    generator, compared = random.Random(0), 0
    for dbc in DBCS:
        packer, known = CANPacker(dbc), messages(dbc)
        chosen = [message for message in known.values() if message.signals and 0 < message.size <= 64]
        sent = {
            m.address: [random_frame(packer, packer.dbc.msgs[m.address], generator) for _ in range(2)] for m in chosen
        }
        if not sent:
            continue
        decoded_rows = decode_frames(
            as_frames([f for frames in sent.values() for f in frames]), Car("", None, {0: (dbc,)}), 0
        )
        parser = CANParser(dbc, [(address, 0) for address in sent], 0)
        for state in parser.message_states.values():
            state.ignore_checksum = state.ignore_counter = True
        parser.update([(0, frames) for frames in sent.values()])
        assert decoded_rows.table.num_rows == len(sent)
        for row in decoded_rows.table.to_pylist():
            message = known[row["address"]]
            stock = parser.vl_all[message.address]
            for name, values, (lsb, msb, *_, selector) in zip(
                row["signals"], row["values"], message.layout, strict=True
            ):
                expected = stock[name]
                if max(lsb, msb) >= 8 * message.size:
                    expected = [math.nan] * 2
                elif selector >= 0 and message.multiplexer >= 0:
                    selected = stock[message.signals[message.multiplexer]]
                    expected = [
                        value if at == selector else math.nan for value, at in zip(expected, selected, strict=True)
                    ]
                assert values == expected or np.array_equal(values, expected, equal_nan=True), (dbc, message.name, name)
                compared += 1
    assert compared > 30_000


def test_every_checksum_rule_gets_a_table_that_equals_opendbcs_function():
    generator, rules = random.Random(1), {}
    for dbc in DBCS:
        for message in messages(dbc).values():
            if message.checksums:
                rules.setdefault(message.checksums[0][1].calc_checksum, {})[message.size] = message
    assert len(rules) >= 10
    for message in (message for by_size in rules.values() for message in by_size.values()):
        signal = message.checksums[0][1]
        payloads = [generator.randbytes(message.size) for _ in range(40)] + [generator.randbytes(message.size + 1)[:64]]
        frames = as_frames([(message.address, payload, 0) for payload in payloads])
        start = (np.cumsum(frames.words) - frames.words).astype(np.int32)
        stock = [signal.calc_checksum(message.address, signal, bytearray(payload)) for payload in payloads]
        assert checksums.expected(message, 0, frames.payload, start, frames.size).tolist() == stock
        assert checksums._terms(message, 0, message.size) is not None, message.name


def test_every_platform_has_its_dbcs_on_buses():
    for name, platform in PLATFORMS.items():
        if name != "MOCK":
            placed = {dbc for dbcs in car_of(name, {}).dbcs.values() for dbc in dbcs}
            assert placed and placed <= set(platform.config.dbc_dict.values()), name


def test_a_dbc_that_the_interface_does_not_use_goes_to_the_bus_that_carries_it():
    traffic = {(1, address): message.size for address, message in list(messages("gm_global_a_object").items())[:9]}
    assert "gm_global_a_object" in car_of("CHEVROLET_VOLT", traffic).dbcs[1]
    assert 1 not in car_of("CHEVROLET_VOLT", {}).dbcs


@pytest.mark.parametrize("frames", [3, 50])
def test_a_bad_checksum_is_flagged_and_its_values_kept(tmp_path, frames):
    address, good, _ = TOYOTA.make_can_msg("PCM_CRUISE", 0, {"CRUISE_ACTIVE": 1})
    bad = good[:-1] + bytes([good[-1] ^ 1])
    result = with_can(tmp_path, *((address, bad if at == 1 else good, 0) for at in range(frames)))
    assert result["can"]["bad_checksums"].to_list() == [[1]]
    assert result.signal("PCM_CRUISE", "CRUISE_ACTIVE") == [1] * frames
    assert result.facts.notes == ("1 CAN frames are flagged for a wrong checksum (segment 0)",)


def test_a_counter_that_jumps_is_flagged(tmp_path):
    frames = (TOYOTA.make_can_msg("STEERING_LKA", 0, {"COUNTER": count}) for count in (62, 63, 0, 2, 3))
    result = with_can(tmp_path, *frames)
    assert result["can"]["bad_counters"].to_list() == [[3]]
    assert result.facts.remarks == ("1 CAN frames are flagged for a counter that jumps (segment 0)",)


def test_buses_and_echoes_are_kept_apart_and_unknown_messages_counted(tmp_path):
    angles = {0: 3, 2: 6, 128: 9, 192: 12}
    frames = [TOYOTA.make_can_msg("STEER_ANGLE_SENSOR", bus, {"STEER_ANGLE": angle}) for bus, angle in angles.items()]
    result = with_can(tmp_path, *frames, (0x25, bytes(8), 1), (0x18DAF100, bytes(8), 0), (0x25, bytes(65), 0))
    assert dict(result.signals.filter(signal="STEER_ANGLE").select("bus", "value").rows()) == angles
    assert "2 CAN frames have no message in their bus's DBC" in result.remarks
    assert "1 CAN frames were unreadable" in result.notes


def test_frames_with_too_many_values_are_left_undecoded(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LOG_VALUES", 5)
    result = with_can(tmp_path, *[(0x25, bytes(8), 0)] * 2)
    assert result["can"].is_empty()
    assert "2 CAN frames are undecoded, since they hold over the limit of 5 values" in result.notes


def test_a_short_frame_gives_no_value_beyond_its_end(tmp_path):
    result = with_can(tmp_path, (0x25, b"\0\2", 0))
    assert result.signals.filter(pl.col("value").is_not_nan()).select("signal", "value").rows() == [("STEER_ANGLE", 3)]
    assert result.facts.rows["can_signals"] == 1


def test_a_can_fd_frame_is_decoded_whole():
    dbc, address = next(
        (dbc, at)
        for dbc in DBCS
        for at, m in messages(dbc).items()
        if m.size == 64 and m.multiplexer < 0 and m.signals and m.layout[:, 0].max() > 480
    )
    message, packer = messages(dbc)[address], CANPacker(dbc)
    last = int(message.layout[:, 0].argmax())
    value = float(message.scales[last].sum())
    frame = packer.make_can_msg(message.address, 0, {message.signals[last]: value})
    (row,) = decode_frames(as_frames([frame]), Car("", None, {0: (dbc,)}), 0).table.to_pylist()
    assert (len(frame[1]), row["values"][last]) == (64, [value])


def test_a_multiplexed_signal_comes_only_from_its_own_frames():
    dbc = "tesla_model3_party"
    message = next(message for message in messages(dbc).values() if message.multiplexer >= 0)
    signal, multiplexer = message.layout[:, 5].tolist().index(1), message.signals[message.multiplexer]
    frames = [CANPacker(dbc).make_can_msg(message.name, 0, {multiplexer: at}) for at in (0, 1, 0)]
    (row,) = decode_frames(as_frames(frames), Car("", None, {0: (dbc,)}), 0).table.to_pylist()
    assert np.isnan(row["values"][signal]).tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("car", "address"), [("VOLKSWAGEN_GOLF_MK7", 0x6B4), ("CHEVROLET_VOLT", 0x514), ("FORD_FOCUS_MK4", 0x40A)]
)
def test_a_vin_on_the_bus_is_never_decoded(tmp_path, car, address):
    result = with_can(tmp_path, (address, b"\1TESTVIN", 0), car=car)
    assert result["can"].is_empty()
    assert "1 CAN frames have no signals that Baton keeps" in result.remarks


def test_the_view_gives_a_row_for_each_value(tmp_path):
    result = with_can(tmp_path / "can", (0x25, b"\0\2", 0), (0x25, b"\0\4" + bytes(6), 0))
    without = decoded(write_route(tmp_path / "none", segment(0)))
    files = [str(folder / "can.parquet") for folder in (result.folder, without.folder)]
    connection = duckdb.connect()
    connection.execute(f"CREATE MACRO route_files(name) AS TABLE SELECT 'r' AS route_id, * FROM read_parquet({files})")
    view = connection.sql((Path(__file__).parents[2] / "sql" / "can_signals.sql").read_text()).pl()
    assert view.columns == ["route_id", "time_s", "bus", "message", "signal", "value"]
    assert view.height == result.facts.rows["can_signals"] == 4
    angle = view.filter(signal="STEER_ANGLE")
    assert (angle["time_s"].to_list(), angle["value"].to_list()) == (pytest.approx([1, 1.01], abs=0.002), [3, 6])
