import os
import subprocess
import sys

import pytest

from baton_assets.recordings.discovery import find
from baton_assets.recordings.merging import merge
from baton_assets.recordings.source import SIMULATED_MARKER, RecordingError
from tests.recordings.logs import DEVICE, ROUTE, decode_source, segment, write, write_route

COUNTER = "0000001a--0123abcdef"
LAYOUTS = [
    "{route}--{n}/{file}",
    "{device}/{route}--{n}/{file}",
    "{device}_{route}/{n}/{file}",
    "{device}|{route}--{n}/{file}",
    "{device}/{route}/{n}/{file}",
    "{device}_{route}--{n}--{file}",
    "{device}|{route}--{n}--{file}",
    "Alice's uploads [2024]/{DEVICE}/{route}--{n}/{FILE}",
]


def slots(source):
    return [(file.segment, file.role) for file in source.files]


@pytest.mark.parametrize("route", [ROUTE, COUNTER])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_route(tmp_path, layout, route):
    for number, file in ((10, "rlog.zst"), (2, "qlog"), (2, "qcamera.ts"), (2, "rlog.lock"), (2, "rlog.zst.part")):
        name = layout.format(device=DEVICE, DEVICE=DEVICE.upper(), route=route, n=number, file=file, FILE=file.upper())
        write(tmp_path / name, segment(number))
    (source,) = find(tmp_path)
    assert (source.format, source.label or source.device_id, source.name) == ("log", DEVICE, route)
    assert slots(source) == [(2, "qcamera"), (2, "qlog"), (10, "rlog")]


def test_a_folder_without_recordings_gives_nothing(tmp_path):
    for name in ("notes.txt", "metadata.json", "gps.csv", "holiday/video.hevc", "__MACOSX/x--0/rlog", "a--0/._rlog"):
        write(tmp_path / name, b"{}")
    os.mkfifo(tmp_path / "rlog")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "qlog").symlink_to(tmp_path / "nowhere")
    assert find(tmp_path) == []
    with pytest.raises(RecordingError, match="no such file"):
        find(tmp_path / "typo")


def test_a_single_file_or_segment_knows_its_route(tmp_path):
    file = write(tmp_path / f"{ROUTE}--3" / "qlog.zst", segment(3))
    for path in (file, file.parent):
        (source,) = find(path)
        assert (source.label or source.device_id, source.name, slots(source)) == (DEVICE, ROUTE, [(3, "qlog")])


def test_the_device_comes_from_any_readable_segment_or_is_none(tmp_path):
    assert find(write_route(tmp_path / "a", b"", segment(1)))[0].device_id == DEVICE
    assert find(write_route(tmp_path / "b", segment(0, device="UnregisteredDevice")))[0].device_id is None


def test_folders_that_name_no_route_stay_apart(tmp_path):
    for owner in ("a", "b"):
        write(tmp_path / owner / "drive" / "rlog", segment(0))
    assert len({source.name for source in find(tmp_path)}) == 2


def test_numbered_downloads_in_one_folder_are_segments_and_in_a_segments_folder_copies(tmp_path):
    for folder in ("Downloads", f"{ROUTE}--4"):
        for number, name in enumerate(("qlog.zst", "qlog (1).zst", "qlog_2.zst")):
            write(tmp_path / folder / name, segment(number))
    assert [slots(source) for source in find(tmp_path)] == [[(4, "qlog")], [(0, "qlog"), (1, "qlog"), (2, "qlog")]]


def test_a_name_that_is_not_utf8_fails_only_its_own_route(tmp_path):
    write_route(tmp_path / os.fsdecode(b"Zo\xeb"), segment(0))
    write_route(tmp_path / "Zoë", segment(0))
    bad, good = find(tmp_path)
    assert ("its name isn't UTF-8" in bad.model_dump_json(), good.name) == (True, ROUTE)


def test_segments_and_videos_in_several_places_are_one_route(tmp_path):
    write(tmp_path / "logs" / f"{ROUTE}--0" / "rlog", segment(0))
    write(tmp_path / "later" / f"{DEVICE}_{ROUTE}--1--rlog", segment(1))
    write(tmp_path / "videos" / f"{ROUTE}--0" / "dcamera.hevc", b"video")
    (source,) = find(tmp_path)
    assert slots(source) == [(0, "dcamera"), (0, "rlog"), (1, "rlog")]


def test_videos_without_a_log_fail_with_the_cause(tmp_path):
    (source,) = find(write(tmp_path / f"{ROUTE}--0" / "qcamera.ts", b"video"))
    with pytest.raises(RecordingError, match="videos, but no rlog or qlog"):
        decode_source(source, tmp_path)


def test_bundles_are_named_and_ordered_by_time(tmp_path):
    names = [
        ROUTE,
        f"{ROUTE}/ACM_MM/route_1",
        f"{ROUTE}/route_2-9",
        f"{ROUTE}/route_10-12",
        "00000009--ffffffffff",
        COUNTER,
    ]
    for folder in (*(f"TOYOTA_RAV4/{DEVICE}/{name}" for name in names), "driver_1/route_10", "driver_1/route_2"):
        write(tmp_path / folder / "vehicle_dynamics.csv", b"")
    assert [(source.label or source.device_id, source.name, source.folder_car) for source in find(tmp_path)] == [
        *((DEVICE, name, "TOYOTA_RAV4") for name in names),
        ("driver_1", "route_2", None),
        ("driver_1", "route_10", None),
    ]


def test_a_bundle_on_its_own_takes_its_device_from_its_metadata(tmp_path):
    write(tmp_path / "route_0-3" / "vehicle_dynamics.csv", b"")
    write(
        tmp_path / "route_0-3" / "metadata.json", f'{{"dongle_id": "{DEVICE.upper()}", "route_id": "{ROUTE}"}}'.encode()
    )
    assert [(source.label or source.device_id, source.name) for source in find(tmp_path)] == [
        (DEVICE, f"{ROUTE}/route_0-3")
    ]


def test_the_marker_makes_everything_below_it_simulated(tmp_path):
    for owner, device in (("made up", DEVICE), ("real", "fe" * 8)):
        write_route(tmp_path / owner / "logs", segment(0, device=device))
    write(tmp_path / "made up" / SIMULATED_MARKER, b"")
    assert [source.simulated for source in find(tmp_path)] == [True, False]
    assert find(tmp_path / "made up" / "logs")[0].simulated
    (tmp_path / "link").symlink_to(tmp_path / "made up" / "logs")
    assert find(tmp_path / "link")[0].simulated


def test_a_route_grows_and_merging_again_changes_nothing(tmp_path):
    (first,) = find(write_route(tmp_path / "a", segment(0), segment(1)[:9]))
    (second,) = find(write_route(tmp_path / "b", segment(0), segment(1), segment(2)))
    merged = merge(first, second)
    assert merged.files == (first.files[0], *second.files[1:])
    assert merge(merged, first) == merge(merged, second) == merged
    assert decode_source(merged, tmp_path).vehicle.height == 180


def test_a_named_car_changes_only_a_route_that_needs_it(tmp_path):
    (plain,) = find(write_route(tmp_path, segment(0)))
    (named,), (renamed,) = find(tmp_path, "TOYOTA_RAV4"), find(tmp_path, "HONDA_CIVIC")
    assert merge(plain, named, decoded_as="TESLA_MODEL_3") == plain
    assert merge(named, renamed, decoded_as="TESLA_MODEL_3") == named
    assert merge(plain, named, decoded_as=None) == named
    assert merge(named, renamed, decoded_as="TOYOTA_RAV4") == renamed


def test_a_file_still_being_copied_is_listed_anew(tmp_path):
    (early,) = find(write_route(tmp_path, b"".join(segment(0))[:3000]))
    (late,) = find(write_route(tmp_path, segment(0)))
    assert merge(early, late) == late != early


def test_a_vanished_file_stays_listed_until_a_copy_replaces_it(tmp_path):
    (old,) = find(write_route(tmp_path / "a", segment(0), segment(1)))
    (tmp_path / "a").rename(tmp_path / "moved")
    (part,) = find(write_route(tmp_path / "b", segment(0)[:9]))
    assert merge(old, part).files == (part.files[0], old.files[1])
    (moved,) = find(tmp_path / "moved")
    assert merge(old, moved) == moved


def test_finding_loads_no_heavy_package(tmp_path):
    write_route(tmp_path, segment(0))
    script = (
        "import sys, pathlib; from baton_assets.recordings.discovery import find; "
        "print(find(pathlib.Path(sys.argv[1]))[0].device_id, {'numba', 'opendbc', 'polars'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True)
    assert printed.stdout == f"{DEVICE} set()\n"
