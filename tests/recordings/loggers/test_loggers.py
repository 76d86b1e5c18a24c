"""Each CAN logger's file gives the same route, whichever channel the car is on and whatever its clock does."""

import gc
import gzip
import random
import sys
import zlib
from pathlib import Path

import cantools
import numpy as np
import polars as pl
import pytest
from opendbc import DBC_PATH, get_generated_dbcs
from opendbc.can.packer import CANPacker

from baton_assets.recordings.discovery import find
from baton_assets.recordings.loggers import batches, candump, csv_files, python_can
from baton_assets.recordings.source import RecordingError
from baton_assets.recordings.storage import CutOff
from tests.recordings.loggers.files import BY_PYTHON_CAN, CAR, DBC, TEXTS, drive, write_frames
from tests.recordings.logs import decoded, write

READERS = {
    "candump": candump.read_candump,
    "savvycan": csv_files.read_savvycan,
    "libpanda": csv_files.read_libpanda,
    **{name: getattr(python_can, f"read_{name}") for name in ("asc", "blf", "trc", "mf4")},
}
ONE_OF_EACH = ("candump-l.log", "savvycan.csv", "libpanda.csv", "drive.asc", "drive.blf", "drive.trc", "drive.mf4")
LOG = "candump-l.log"


def written(folder, name, frames):
    if name.endswith(".mf4"):
        pytest.importorskip("asammdf", reason="needs the mf4 extra")
    return write_frames(folder / name, frames)


def read(path, source=None):
    """The frames as a file's reader gives them, from the first one's time."""
    source = source or find(path)[0]
    file, frames = source.files[0].model_copy(update={"size": path.stat().st_size}), []
    for batch in READERS[source.format].__wrapped__(file):
        frames += [(time, bus, at, bytes(data[:size])) for time, bus, at, size, data in zip(*batch[:5], strict=True)]
    return [(round((time - frames[0][0]) / 1e9, 6), *rest) for time, *rest in frames]


@pytest.mark.parametrize("name", [*TEXTS, *BY_PYTHON_CAN])
def test_every_style_gives_the_frames_that_were_written(tmp_path, monkeypatch, name):
    monkeypatch.setattr(batches, "_BLOCK_BYTES", 3000)
    assert read(written(tmp_path, name, drive(0.3))) == list(drive(0.3))


def test_an_mf4_file_whose_channels_count_from_0_keeps_them_apart(tmp_path):
    frames = [(0.0, -1, 0x25, b"\1"), (0.01, 0, 0x25, b"\2")]  # `write_frames` adds 1, as the standard asks.
    assert read(written(tmp_path, "drive.mf4", frames)) == [(0.0, 0, 0x25, b"\1"), (0.01, 1, 0x25, b"\2")]


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_channels_and_long_frames_are_kept(tmp_path, name):
    long = b"\1" * 8 if name == "drive.trc" else bytes(range(64))  # python-can writes no CAN FD into a TRC file.
    frames = [(0.0, 0, 0x25, b"\0\1"), (0.01, 2, 0x25, long), (0.02, 1, 0x7FF, b"\xff")]
    assert read(written(tmp_path, name, frames)) == frames


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return decoded(write_frames(tmp_path_factory.mktemp("clean") / LOG, drive()), car=CAR)


@pytest.mark.slow
@pytest.mark.parametrize("name", ONE_OF_EACH[1:])
def test_every_format_gives_the_same_files(tmp_path, clean, name):
    result = decoded(written(tmp_path / CAR, name, drive()))
    assert (result.files, result.facts.origin_s, result.notes) == (clean.files, 0, "")


def test_signals_equal_those_of_cantools(clean):
    database = cantools.database.load_string(get_generated_dbcs()[DBC], strict=False)
    for name in ("WHEEL_SPEEDS", "STEER_ANGLE_SENSOR", "PCM_CRUISE"):
        message = database.get_message_by_name(name)
        theirs = [message.decode(data, decode_choices=False) for _, _, at, data in drive() if at == message.frame_id]
        for signal in message.signals:
            assert clean.signal(name, signal.name) == pytest.approx([values[signal.name] for values in theirs])


@pytest.mark.slow
@pytest.mark.parametrize(("own", "other"), [(1, None), (1, 0), (7, 2)])
def test_the_cars_bus_is_found_on_any_channel(tmp_path, clean, own, other):
    frames = [(time, own, *rest) for time, _, *rest in drive()]
    # Another bus uses one of the same addresses for something else.
    frames += [(time, other, at, b"\xff" * 8) for time, _, at, _ in drive() if at == 0x25 and other is not None]
    result = decoded(write_frames(tmp_path / LOG, sorted(frames, key=lambda frame: frame[0])), car=CAR)
    assert result.vehicle.equals(clean.vehicle)
    assert result["can"].equals(clean["can"])
    assert f"channel {own} is bus 0" in result.facts.remarks[-1]


@pytest.mark.slow
def test_one_tapped_wire_also_gives_what_opendbc_looks_for_on_the_cameras_bus(tmp_path):
    packer, frames = CANPacker("nissan_x_trail_2017_generated"), []
    for tick in range(50):
        for name, values in {
            "WHEEL_SPEEDS_FRONT": {},
            "WHEEL_SPEEDS_REAR": {},
            "CRUISE_STATE": {"CRUISE_ENABLED": tick >= 25},
        }.items():
            frames.append((tick / 100, 0, *packer.make_can_msg(name, 0, values)[:2]))
    result = decoded(write_frames(tmp_path / LOG, frames), car="NISSAN_XTRAIL")
    assert result.vehicle["cruiseState_enabled"].to_list() == [0] * 25 + [1] * 25
    assert "0x30F is on bus 2" in result.facts.remarks[-1]


@pytest.mark.slow
@pytest.mark.parametrize("step_s", [-20, -0.3, 400 * 86_400])
def test_a_step_of_the_clock_keeps_the_order_and_leaves_a_gap(tmp_path, step_s):
    frames = [(time + step_s * (time >= 0.7), *rest) for time, *rest in drive()]
    result = decoded(write_frames(tmp_path / LOG, frames), car=CAR)
    assert result.signal("WHEEL_SPEEDS", "WHEEL_SPEED_FL") == pytest.approx(72 + 0.036 * np.arange(100), abs=0.01)
    assert result.vehicle["time_s"].diff().max() == pytest.approx(10, abs=0.02)
    assert "1 steps of the clock" in result.notes


def test_channels_written_in_blocks_are_no_step(tmp_path, clean):
    frames = [*((time, 3, at, data) for time, _, at, data in drive() if at > 0x7FF), *drive()]
    result = decoded(write_frames(tmp_path / LOG, frames), car=CAR)
    assert (result.vehicle["vEgo"][-1], result.notes) == (clean.vehicle["vEgo"][-1], "")


@pytest.mark.parametrize(
    ("clock", "cause"),
    [
        (lambda time: time // 1, "too coarse to give labels: its times come in steps of 1 s"),
        (lambda time: round(time, 1), "steps of 0.1 s"),
        (lambda time: 0, "all its rows have one time"),
        (lambda time: time / 1000, "faster than a bus can carry"),
        (lambda time: time * 1000, "too coarse"),
        (lambda time: time % 0.13, "steps back or leaps over 20 times"),
    ],
)
def test_a_clock_that_cannot_be_trusted_is_refused(tmp_path, clock, cause):
    with pytest.raises(RecordingError, match=cause):
        decoded(write_frames(tmp_path / LOG, [(clock(time), *rest) for time, *rest in drive(4)]), car=CAR)


@pytest.mark.slow
@pytest.mark.parametrize("tick_s", [0.0156, 0.04])
def test_a_slow_clock_does_not_inflate_the_acceleration(tmp_path, tick_s):
    frames = [(time // tick_s * tick_s, *rest) for time, *rest in drive(3)]
    vehicle = decoded(write_frames(tmp_path / LOG, frames), car=CAR).vehicle
    assert vehicle.filter(pl.col("time_s") > 2)["aEgo"].mean() == pytest.approx(1, abs=0.1)


def test_frames_that_were_stamped_in_one_burst_cost_only_themselves(tmp_path):
    frames = [(0.5 if 0.3 <= time < 0.5 else time, *rest) for time, *rest in drive()]
    assert "81 frames whose times are too coarse" in decoded(write_frames(tmp_path / LOG, frames), car=CAR).notes


@pytest.mark.parametrize("name", ["savvycan.csv", "libpanda.csv", "drive.asc", "drive.trc"])
def test_a_damaged_line_costs_only_its_frame(tmp_path, name):
    lines = (path := written(tmp_path, name, drive(0.3))).read_bytes().splitlines(keepends=True)
    cut, garbled = (at - name.endswith(".asc") for at in (-20, -10))  # That has a closing line.
    lines[cut], lines[garbled] = lines[cut][:-8] + b"\n", lines[garbled][:-6] + b"zz" + lines[garbled][-4:]
    path.write_bytes(b"".join(lines))
    assert read(path) == [frame for at, frame in enumerate(drive(0.3), -120) if at not in (-20, -10)]


def test_a_file_of_which_most_lines_are_unreadable_is_refused(tmp_path):
    header, *lines = TEXTS["savvycan.csv"](drive()).splitlines(keepends=True)
    with_points = (
        f"{int(time):,}".replace(",", ".").encode() + b"," + rest
        for time, rest in (line.split(b",", 1) for line in lines)
    )
    with pytest.raises(RecordingError, match="only 4 of its 400 lines are CAN data frames"):
        decoded(write(tmp_path / "a.csv", header + b"".join(with_points)), car=CAR)


def test_a_blf_file_keeps_what_comes_before_its_damage(tmp_path, clean):
    whole = write_frames(tmp_path / "drive.blf", drive()).read_bytes()
    for content in (b"LOBJ\x20\0\1\0\0\0\0\0" + bytes(40), bytes(2**24)):  # An object of no size, and a bomb.
        packed = zlib.compress(content)
        size = (32 + len(packed)).to_bytes(4, "little")
        container = b"LOBJ\x10\0\1\0" + size + b"\n\0\0\0\2" + bytes(15) + packed
        result = decoded(write(tmp_path / "drive.blf", whole + container), car=CAR)
        assert result.vehicle.equals(clean.vehicle)
        assert "is cut off or damaged" in result.notes


@pytest.mark.slow
def test_a_compressed_file_is_read_and_a_missing_extra_is_named(tmp_path, monkeypatch):
    packed = write(tmp_path / "a.blf.gz", gzip.compress(write_frames(tmp_path / "drive.blf", drive(0.3)).read_bytes()))
    assert read(packed) == list(drive(0.3))
    monkeypatch.setitem(sys.modules, "asammdf", None)
    with pytest.raises(RecordingError, match=r"a\.mf4: .*baton\[mf4\]"):
        decoded(write(tmp_path / "a.mf4", b"MDF     4.10"))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("name", [*ONE_OF_EACH, "candump-tA.log", "i.txt", "relative.asc"])
def test_no_mutation_crashes_a_reader(tmp_path, name, rounds=25):
    path, draw = written(tmp_path, name, drive(0.05)), random.Random(name)
    (source,), whole = find(path), path.read_bytes()
    for _ in range(rounds):
        data = bytearray(whole)
        for _ in range(draw.choice((1, 3, 20))):
            at, span = draw.randrange(len(data) + 1), draw.choice((0, 1, 1, 4, 50))
            data[at : at + span] = draw.choice(
                (draw.randbytes(span), bytes(span), b"9" * 25, b"-", b",", b"\n", b'"', b"")
            )
        path.write_bytes(data)
        try:
            assert all(
                0 <= bus < 256 and 0 <= at < 2**29 and len(data) <= 64 for _, bus, at, data in read(path, source)
            )
        except CutOff:
            continue
        except RecordingError as error:
            assert name in str(error)
    if name.endswith(".mf4"):
        gc.collect()  # asammdf complains as it drops a file that it could not open.


@pytest.mark.slow
def test_the_real_savvycan_capture(real_data, tmp_path):
    result = decoded(real_data / "savvycan", tmp_path, "HYUNDAI_KONA_EV")
    assert "channel 1 is bus 0" in result.facts.remarks[-1]
    # cantools refuses one of the comments at that file's end.
    dbc = (Path(DBC_PATH) / "hyundai_kia_generic.dbc").read_text().partition("\nCM_ ")[0]
    database = cantools.database.load_string(dbc, strict=False)
    message = database.get_message_by_name("SAS11")
    frames = read(real_data / "savvycan" / "kona-power-on.csv")
    angles = [message.decode(data)["SAS_Angle"] for _, bus, at, data in frames if (bus, at) == (1, message.frame_id)]
    assert (len(frames), angles[:39]) == (39_546, pytest.approx([3276.7] * 39))
    assert result.signal("SAS11", "SAS_Angle") == pytest.approx(angles)
    assert 0 < result.vehicle["steeringAngleDeg"].abs().max() < 500
