import csv
import io
import json
import random

import numpy as np
import polars as pl
import pytest

from baton_assets.recordings import limits
from baton_assets.recordings.source import RecordingError
from baton_assets.recordings.tables import ROUTE_TABLES
from tests.recordings.logs import DEVICE, ROUTE, decoded, write

CLEAN = """time_s,vEgo,note,aEgo,cruiseState_enabled,cs_longControlState,steeringAngleDeg
0.5,12.25,a,-0.5,0,off,1234.5
0.51,12.5,b,,1,pid,-2.5e-05
0.52,13.0,c,0.125,1,stopping,0.0
"""
ROWS = [(0.5, 12.25, -0.5, 0, 0), (0.51, 12.5, None, 1, 1), (0.52, 13, 0.125, 1, 2)]
HEADER, *LINES = CLEAN.splitlines(keepends=True)


def bundle(folder, vehicle=CLEAN, car="TOYOTA_RAV4", **others):
    where = folder / car / DEVICE / ROUTE / "route_0-1"
    for name, content in {"vehicle_dynamics_csv": vehicle, **others}.items():
        write(where / ".".join(name.rsplit("_", 1)), content if isinstance(content, bytes) else content.encode())
    return folder


def rows(result):
    return result.vehicle.select("time_s", "vEgo", "aEgo", "cruiseState_enabled", "cs_longControlState").rows()


def resaved(cell=str, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(map(cell, row) for row in csv.reader(CLEAN.splitlines()))
    return text.getvalue()


SAVED = {
    "crlf": resaved(),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": resaved(delimiter="\t").encode("utf-16"),
    "cp1252": CLEAN.replace(",a,", ",café,").encode("cp1252"),
    "semicolons and decimal commas": resaved(lambda cell: cell.replace(".", ","), delimiter=";"),
    "quoted decimal commas": resaved(lambda cell: cell.replace(".", ",")),
    "thousands": resaved(lambda cell: cell.replace("1234.5", "1,234.5")),
    "all quoted": resaved(quoting=csv.QUOTE_ALL),
    "a note with a comma and a line end": CLEAN.replace(",a,", ',"a,\nb",'),
    "upper case": CLEAN.upper(),
    "spaces": CLEAN.replace(",", " , "),
    "title rows": "Drive of Monday, time_s in seconds\nsep=,\n\n" + CLEAN,
    "empty rows": HEADER + "\n,,,,,,\n".join(LINES) + "\n\n",
    "an index column": "," + HEADER + "".join(f"{at},{line}" for at, line in enumerate(LINES)),
    "trailing separators": HEADER + "".join(line.replace("\n", ",\n") for line in LINES),
    "a repeated header": HEADER + LINES[0] + CLEAN,
    "newest first": HEADER + "".join(reversed(LINES)),
    "flags as words": CLEAN.replace(",0,off", ",False,off").replace(",1,", ",TRUE,"),
    "flags as floats": CLEAN.replace(",0,off", ",0.0,off").replace(",1,", ",1.0,"),
    "states as ordinals": CLEAN.replace("off", "0").replace("pid", "1").replace("stopping", "2.0"),
    "missing as words": CLEAN.replace(",b,,", ",b,N/A,"),
    "missing as nan": CLEAN.replace(",b,,", ",b,NaN,"),
}


def test_a_clean_bundle(tmp_path):
    metadata = {"car_model": "TOYOTA COROLLA TSS2 2019", "initData": {"version": "0.9.7", "deviceType": "tici"}}
    gps = "time_s,lat,lon,bearingDeg,unixTimestampMillis\n0,0,0,0,0\n1,12.3456789,-45.5,90,1700000001000\n"
    planning = "time_s,laneChangeState,hasLead\n1,laneChangeStarting,True\n"
    files = {"metadata_json": json.dumps(metadata), "gps_csv": gps, "planning_csv": planning, "radar_csv": ""}
    result = decoded(bundle(tmp_path, qcamera_mp4="video", **files))
    assert rows(result) == ROWS
    assert {name: result[name].schema for name in ROUTE_TABLES} == {name: t.schema for name, t in ROUTE_TABLES.items()}
    assert result["planning"].select("laneChangeState", "hasLead", "laneLeft_y").rows() == [(2, 1, None)]
    assert result["gps"].rows() == [(1, 12.3456789, -45.5, None, 90, 1_700_000_001)]
    facts = result.facts
    assert (facts.vehicle_model, facts.software, facts.device_type) == ("TOYOTA_COROLLA_TSS2", "0.9.7", "tici")
    assert (facts.started_at.timestamp(), [video.camera for video in facts.videos]) == (1_700_000_000, ["road"])
    assert "planning.csv lacks 6 columns" in result.notes
    assert decoded(tmp_path, threads=4).files == result.files


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(tmp_path, how):
    clean, saved = decoded(bundle(tmp_path / "clean")), decoded(bundle(tmp_path / "saved", SAVED[how]))
    assert rows(saved) == ROWS
    assert (saved.files, saved.facts.marks) == (clean.files, clean.facts.marks)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("12.5", "12,5"), "data row 2: 8 cells under 7 column names; an unquoted decimal comma"),
        ("time_s;vEgo\n1;1,250\n2;12,500\n", "vEgo in data row 1: '1,250' may have a decimal or a thousands comma"),
        (
            "time_s;vEgo\n1;1.5\n2;12,5\n",
            "vEgo in data row 2: '12,5' has a decimal comma, and other rows a decimal point",
        ),
        ("time_s,vEgo\n07:42:00,1\n07:42:01,1\n", "time_s in data row 1: '07:42:00' is not a number"),
        (CLEAN.replace("time_s", "clock"), "no header row names the column time_s"),
        (CLEAN.replace("note", "VEGO"), "the header names the column vEgo twice"),
        (HEADER, "it has no rows"),
        (b"PK\x03\x04" + bytes(200), "not a text file"),
    ],
)
def test_a_file_that_is_wrong_or_ambiguous_names_the_cause(tmp_path, content, cause):
    with pytest.raises(RecordingError, match=f"vehicle_dynamics.csv: {cause}"):
        decoded(bundle(tmp_path, content))


LONG = "time_s,vEgo,note,brakePressed,cs_longControlState\n" + "".join(f"{at},1.5,a,0,pid\n" for at in range(20))


@pytest.mark.parametrize(
    ("row", "kept", "note"),
    [
        ("7,#VALUE!,a,0,pid", (None, 0, 1), "1 impossible or unreadable values of vEgo are null"),
        ("7,120.5,a,0,pid", (None, 0, 1), "1 impossible or unreadable values of vEgo are null"),
        ("7,-inf,a,0,pid", (None, 0, 1), "1 impossible or unreadable values of vEgo are null"),
        ("7,1.5,a,0.5,pid", (1.5, None, 1), "1 impossible or unreadable values of brakePressed are null"),
        ("7,1.5,a,0,cruising", (1.5, 0, None), "1 impossible or unreadable values of cs_longControlState are null"),
        ("#REF!,1.5,a,0,pid", None, "1 rows without a time were left out"),
        ("7,1.5,7,1.5,a,0,pid", None, "1 damaged rows were left out"),
        ("7,1,5,0,0,1", None, "1 damaged rows were left out"),
        ("7,1\0\0\0", None, "1 damaged rows were left out"),
    ],
)
def test_a_bad_cell_or_row_costs_only_itself(tmp_path, row, kept, note):
    result = decoded(bundle(tmp_path, LONG.replace("\n7,1.5,a,0,pid", f"\n{row}")))
    found = {
        time_s: tuple(rest)
        for time_s, *rest in result.vehicle["time_s", "vEgo", "brakePressed", "cs_longControlState"].rows()
    }
    assert found.pop(7, None) == kept
    assert found == {at: (1.5, 0, 1) for at in range(20) if at != 7}
    assert note in result.notes
    assert sum(result.facts.bad_values.values()) == (kept is not None)


def test_numbers_are_read_as_python_reads_them(tmp_path):
    generator = random.Random(0)
    forms = ("{!r}", "{:.3f}", "{:.6e}", "{:.9E}")
    cells = [
        generator.choice(forms).format(generator.uniform(-1, 1) * 10 ** generator.uniform(-2, 4)) for _ in range(2000)
    ]
    text = "time_s,steeringTorque\n" + "".join(f"{at / 7!r},{cell}\n" for at, cell in enumerate(cells))
    found = decoded(bundle(tmp_path, text)).vehicle
    assert found["time_s"].to_list() == [at / 7 for at in range(2000)]
    assert found["steeringTorque"].to_list() == np.float32([float(cell) for cell in cells]).tolist()


@pytest.mark.parametrize(
    ("start_s", "video", "first_s"),
    [
        (7 * 3600 + 42 * 60, True, 0),
        (2 * 86400 + 17 * 3600, False, 0),
        (1_402_500_000, False, 0),
        (-7200, False, 0),
        (120, False, 0),
        (120, True, 120),
        (3, False, 3),
    ],
)
@pytest.mark.parametrize("stray", ["", "0,1\n"])
def test_a_bundles_clock_does_not_tell_the_time_of_day(tmp_path, start_s, video, first_s, stray):
    stray = stray if start_s > 600 else ""
    vehicle = f"time_s,vEgo\n{stray}" + "".join(f"{start_s + at},2\n" for at in range(20))
    others = {"imu_csv": f"time_s,accel_x\n{start_s - 1},9\n"} | ({"qcamera_mp4": "video"} if video else {})
    result = decoded(bundle(tmp_path, vehicle, **others))
    assert result.vehicle["time_s"].to_list() == [first_s + at for at in range(20)]
    assert result["imu"]["time_s"].to_list() == [first_s - 1]
    assert (result.facts.origin_s, result.facts.shift_s) == (0, start_s - first_s)


def test_one_columns_decimal_commas_settle_anothers(tmp_path):
    result = decoded(bundle(tmp_path, "time_s;vEgo;steeringTorque\n0,5;12,250;1.250\n"))
    assert result.vehicle.select("vEgo", "steeringTorque").rows() == [(12.25, 1250)]


def test_a_row_cut_within_a_number_is_left_out(tmp_path):
    result = decoded(bundle(tmp_path, CLEAN + "0.53,1"))
    assert rows(result) == ROWS
    assert "1 unfinished row was left out" in result.notes


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    (path,) = bundle(tmp_path).rglob("*.csv")
    with path.open("wb") as file:
        file.truncate(limits.TABLE_BYTES + 1)
    with pytest.raises(RecordingError, match="over the limit of 2 GiB"):
        decoded(tmp_path)
    with pytest.raises(RecordingError, match="over the limit of 10,000,000 rows"):
        decoded(bundle(tmp_path, CLEAN + "\n" * limits.TABLE_ROWS))


@pytest.mark.parametrize(
    ("folder", "given", "model"),
    [
        ("TOYOTA_COROLLA_TSS2_2019", "HONDA_CIVIC", "TOYOTA_COROLLA_TSS2"),
        ("MOCK", None, "MOCK"),
        ("MAIJA_VIRTANEN", None, None),
        ("uploads", "HONDA_CIVIC", "HONDA_CIVIC"),
        ("uploads", None, None),
    ],
)
def test_the_car_folder_names_the_model(tmp_path, folder, given, model):
    result = decoded(bundle(tmp_path, car=folder, metadata_json="{broken"), car=given)
    assert (result.facts.vehicle_model, "metadata.json is no JSON object" in result.notes) == (model, True)


def test_marks_survive_rounding_and_tell_steady_drives_apart(tmp_path):
    def marks(name, frame, **saving):
        return set(decoded(bundle(tmp_path / name, frame.write_csv(**saving))).facts.marks)

    noise = np.random.default_rng(0).normal(size=(3, 500))
    drive = pl.DataFrame(
        {"time_s": np.arange(500) / 10, "vEgo": 9 + noise[0], "aEgo": noise[1], "steeringAngleDeg": noise[2]}
    )
    assert marks("full", drive) & marks("rounded", drive, float_precision=6)
    steady = drive.with_columns(vEgo=20, aEgo=0, steeringAngleDeg=0)
    engaged = (steady.with_columns(cruiseState_enabled=pl.col("time_s") > start) for start in (20, 20.1))
    assert not set.intersection(*(marks(f"steady {at}", frame) for at, frame in enumerate(engaged)))


@pytest.mark.parametrize(
    ("x", "seen", "version", "is_right"),
    [(-0.13, 0.9, None, True), (0.15, 0.9, None, False), (-0.13, 0.1, "0.9.7", False), (-0.13, 0.9, "0.8.13", False)],
)
def test_the_face_tells_the_drivers_side(tmp_path, x, seen, version, is_right):
    files = {"driver_state_csv": f"time_s,face_pos_x,faceProb\n0,{x},{seen}\n"}
    result = decoded(bundle(tmp_path, metadata_json=json.dumps({"initData.version": version}), **files))
    assert result.facts.right_hand_drive == is_right


def test_a_bundle_on_unix_time_keeps_no_date_in_its_clock(tmp_path):
    vehicle = HEADER + "0,1,a,0,0,off,0\n" + "".join(f"170000000{line}" for line in LINES)
    gps = "time_s,lat,lon,unix_s\n1700000001,1,2,1700000001\n"
    imu = "time_s,accel_x\n0.5,9\n"
    result = decoded(bundle(tmp_path, vehicle, gps_csv=gps, imu_csv=imu))
    assert rows(result) == [(time_s, *row[1:]) for time_s, row in zip((0, 0.01, 0.02), ROWS, strict=True)]
    assert (result["gps"]["time_s"].to_list(), result["imu"].height) == ([0.5], 0)
    assert (result.facts.origin_s, result.facts.shift_s) == (0, 1_700_000_000.5)
    assert result.facts.started_at.timestamp() == 1_700_000_000.5
    assert result.notes.count("1 rows on another clock") == 2
    assert decoded(bundle(tmp_path / "mixed", radar_csv="time_s\n1700000000\n"))["radar"].height == 0
