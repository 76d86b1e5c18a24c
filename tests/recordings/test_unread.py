"""Whatever looks like a recording is read, or listed with its cause."""

import errno
import os
import zipfile

import pytest

from baton_assets.recordings.discovery import find
from baton_assets.recordings.source import RecordingError
from baton_models.support.sheets import SheetError, read_sheet
from tests.recordings.logs import DEVICE, ROUTE, decode_source, decoded, segment, write, write_route

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"ab" * 32 + b"\nsize 12345\n"
VEHICLE = b"time_s,vEgo\n" + b"".join(b"%d,3\n" % second for second in range(100))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("drive.mcap", b"x", "doesn't read this kind of recording"),
        ("drives.7z", b"x", "unpack it"),
        ("candump-2024-01-02_030405.log", b"", "doesn't start with CAN frames"),
        ("can.csv", b"timestamp,arbitration_id,dlc,data\n", "looks like CAN frames"),
        ("trip.csv", b"Trip 1\nTime;Speed [km/h];ACC\n", "--columns"),
        ("drive.blf", b"not BLF", "not a BLF file"),
        ("drive.trc", b"", "holds no CAN data frame"),
        *((name, POINTER, "git lfs pull") for name in ("a.log", "a.blf", f"{ROUTE}/1--0.csv", "vehicle_dynamics.csv")),
        (f"{ROUTE}--0/rlog.zst", POINTER, "git lfs pull"),
    ],
)
def test_what_cannot_be_read_fails_with_its_cause_and_keeps_its_device(tmp_path, name, content, cause):
    (source,) = find(write(tmp_path / DEVICE / name, content))
    assert source.device_id == DEVICE
    with pytest.raises(RecordingError, match=f"{name}: .*{cause}"):
        decode_source(source, tmp_path)


@pytest.mark.parametrize("code", [errno.EACCES, errno.EIO, errno.ESTALE])
def test_a_folder_that_the_disk_will_not_list_fails_with_its_cause(tmp_path, monkeypatch, code):
    def refuse(path):
        raise OSError(code, os.strerror(code))

    with monkeypatch.context() as patch:
        patch.setattr(os, "listdir", refuse)
        (source,) = find(tmp_path)
    assert source.fault == f"{tmp_path}: can't be listed ({os.strerror(code)})"


def test_a_table_that_will_not_open_is_listed(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("trip.csv", b"x")
        archive.getinfo("trip.csv").flag_bits |= 1  # As if it had a password.
    (source,) = find(tmp_path)
    assert "trip.csv: can't be read" in source.fault


def test_other_files_are_passed_over(tmp_path):
    others = {
        "consent.csv": b"device,time,consent\n",
        "action_labels.csv": b"route_id,timestamp,vego,steer_deg\n",
        "routes.csv": POINTER,
        "localization.csv": b"time_s,speed,yaw\n",
        "key.asc": b"-----BEGIN PGP SIGNATURE-----\n",
        "candump.py": b"import can\n",
        "build.log": b"done\n",
        "holiday.mp4": b"x",
    }
    for name, content in others.items():
        write(tmp_path / name, content)
    assert find(tmp_path) == []
    with pytest.raises(SheetError, match="git lfs pull"):
        read_sheet(tmp_path / "routes.csv", ["route_id"])


def test_a_pointer_among_real_files_costs_only_itself(tmp_path):
    write(write_route(tmp_path, segment(0), POINTER) / f"{ROUTE}--0" / "qcamera.ts", POINTER)
    result = decoded(tmp_path)
    assert (result.vehicle.height, result.facts.videos) == (60, ())
    assert "2 files (qcamera, rlog) are Git LFS pointers" in result.notes


def test_cameras_are_read_by_their_newer_names_and_an_unknown_one_is_noted(tmp_path):
    for name in ("narrow_road.hevc", "wide_road.hevc", "cabin.hevc", "rear.hevc"):
        write(write_route(tmp_path, segment(0)) / f"{ROUTE}--0" / name, b"video")
    (source,) = find(tmp_path)
    assert [video.role for video in source.videos] == ["dcamera", "ecamera", "fcamera"]
    assert source.files[-1].path.endswith("rear.hevc")  # So that a withdrawal reaches it.
    assert "files beside it that Baton doesn't read: 1 .hevc" in decode_source(source, tmp_path).facts.remarks


def test_a_log_and_a_comma2k19_segment_of_one_name_are_two_recordings(tmp_path):
    write(tmp_path / f"{DEVICE}_{ROUTE}" / "0" / "qlog", segment(0))
    for name in ("processed_log/CAN/raw_can/data", "raw_log.bz2"):
        write(tmp_path / f"{DEVICE}_{ROUTE}" / "5" / name, b"x")
    assert sorted((source.format, len(source.files)) for source in find(tmp_path)) == [("comma2k19", 2), ("log", 1)]


def test_segments_videos_go_to_the_bundle_that_holds_their_minute(tmp_path):
    drive = tmp_path / DEVICE / ROUTE
    for name in ("route_0-0", "route_4-6"):
        write(drive / name / "vehicle_dynamics.csv", VEHICLE)
    for name in ("route_0-0/dcamera.mp4", *(f"{number}--dcamera.hevc" for number in (0, 2, 4, 5, 6))):
        write(drive / name, b"video")
    first, second = (decode_source(source, tmp_path) for source in find(tmp_path))
    assert (len(first.facts.videos), first["frame_times"].height) == (1, 0)
    assert "files beside it that Baton doesn't read: 2 .hevc" in first.facts.remarks
    assert [video.segment for video in second.facts.videos] == [4, 5]
    assert second["frame_times"].filter(frame=20).select("segment", "time_s").rows() == [(4, 1), (5, 61)]
    assert "1 segments' videos were left out" in second.notes
