"""Wide CSV files: through a column map, and OpenLKA's as they lie."""

import gzip
import random
from contextlib import suppress

import numpy as np
import polars as pl
import pytest

from baton_assets.protocol.events import find_events
from baton_assets.protocol.stretches import find_stretches
from baton_assets.recordings.column_map import parse_column_map
from baton_assets.recordings.discovery import find
from baton_assets.recordings.merging import merge
from baton_assets.recordings.source import RecordingError, Source
from baton_models.schema.recipe import Recipe
from baton_models.support.errors import UsageError
from tests.recordings.logs import decode_source, decoded, write

MAP = b"""
time_s = { column = "Time (ms)", unit = "ms" }
vEgo = { column = "Speed", unit = "km/h" }
steeringAngleDeg = { column = "Wheel", unit = "rad", scale = -1 }
cruiseState_enabled = { column = "ACC", values = { active = 1, standby = 0, 0 = 0 } }
brakePressed = { column = "Pressure", above = 2 }
brake = "Pressure"
leftBlinker = "Left"
leadOne_dRel = { column = "Gap", unit = "ft" }
"""
HEADER = "Time (ms),Speed,Wheel,ACC,Pressure,Left,Gap,Comment\n"


def table(time=lambda row: 1_700_000_000_000 + 100 * row, rows=100):
    cells = (
        f"{time(row)},{36 + 0.36 * row:.2f},0.5,{'Active' if row >= 50 else 'standby' if row else 0},{row % 4},"
        f'{"on" if row == 3 else "off"},{"" if row % 2 else 100},"a, b"\n'
        for row in range(rows)
    )
    return (HEADER + "".join(cells)).encode()


def mapped(folder, content, columns=MAP, name="trip.csv"):
    write(folder / "columns.toml", columns)
    return decoded(write(folder / name, content))


def test_a_map_gives_channels_in_batons_units(tmp_path):
    result = mapped(tmp_path, table())
    vehicle = result.vehicle
    assert vehicle["time_s"].to_list() == pytest.approx(np.arange(100) / 10)
    assert vehicle["vEgo"].to_list() == pytest.approx(10 + np.arange(100) / 10)
    assert vehicle["steeringAngleDeg"][0] == pytest.approx(-28.648, abs=1e-3)
    assert vehicle["cruiseState_enabled"].to_list() == [0] * 50 + [1] * 50
    assert vehicle.select("brake", "brakePressed", "leftBlinker").rows()[2:4] == [(2, 0, 0), (3, 1, 1)]
    assert result["radar"]["leadOne_dRel"].to_list() == pytest.approx([30.48] * 50)
    assert vehicle["aEgo"].to_list() == [None] * 5 + [pytest.approx(1, abs=1e-4)] * 95
    assert vehicle["gasPressed"].is_null().all()
    assert (result.notes, result.facts.origin_s) == ("", 0)


def test_the_map_is_kept_with_the_route_and_a_new_one_replaces_it(tmp_path):
    path, columns = write(tmp_path / "lab" / "trip.csv.gz", gzip.compress(table())), write(tmp_path / "map.toml", MAP)
    (source,) = find(path, columns=columns)
    (changed,) = find(path, columns=write(columns, MAP.replace(b"km/h", b"mph")))
    columns.unlink()
    stored = Source.model_validate_json(source.model_dump_json())
    (without_map,) = find(path)
    assert "name its columns with --columns" in without_map.fault
    assert decode_source(merge(stored, without_map), tmp_path).vehicle["vEgo"][0] == pytest.approx(10)
    assert decode_source(merge(stored, changed), tmp_path).vehicle["vEgo"][0] == pytest.approx(16.09344)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "Trip 1\n\n" + text.replace("a, b", "").replace(",", ";").replace(".", ",").upper(),
        lambda text: text.replace("\n", "\r\n\r\n").replace("Speed", " speed "),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_people_save_them_give_the_same_route(tmp_path, saved, encoding):
    columns = MAP.decode().replace("\n", "\r\n").replace("km/h", "KPH").replace("vEgo", "VEGO").encode(encoding)
    theirs = mapped(tmp_path / "theirs", saved(table().decode()).encode(encoding), columns)
    assert theirs.files == mapped(tmp_path / "clean", table()).files


@pytest.mark.parametrize(
    ("before", "after"),
    [("01/02/2024 23:59:{}", "02/02/2024 0:00:0{}"), ("12:59:{} PM", "1:00:0{} PM"), ("11:59:{} PM", "12:00:0{} AM")],
)
def test_a_time_of_day_runs_on_when_its_hours_start_anew(tmp_path, before, after):
    content = table(lambda row: before.format((550 + row) / 10) if row < 50 else after.format((row - 50) / 10))
    result = mapped(tmp_path, content, MAP.replace(b'"ms"', b'"hh:mm:ss"'))
    assert result.vehicle["time_s"].to_list() == pytest.approx(np.arange(100) / 10)


def test_a_compressed_file_that_is_cut_off_fails_with_that_cause(tmp_path):
    with pytest.raises(RecordingError, match=r"trip\.csv\.gz: it is cut off or damaged"):
        mapped(tmp_path, gzip.compress(table())[:-20], name="trip.csv.gz")


def test_an_unknown_word_is_null_and_counted(tmp_path):
    result = mapped(tmp_path, table().replace(b"Active", b"fault", 1).replace(b"standby", b"7", 1))
    assert result.vehicle["cruiseState_enabled"].is_null().arg_true().to_list() == [1, 50]
    assert "cruiseState_enabled" in result.notes


def test_a_coarse_clock_is_refused_and_a_step_leaves_a_gap(tmp_path):
    with pytest.raises(RecordingError, match=r"trip\.csv: its clock is too coarse .* steps of 1 s"):
        mapped(tmp_path, table(lambda row: row // 10 * 1000))
    with pytest.raises(RecordingError, match="is the unit of time right"):
        mapped(tmp_path, table(lambda row: row / 10))
    result = mapped(tmp_path, table(lambda row: 100 * row - 3050 * (row >= 60)))
    assert result.vehicle["vEgo"].is_sorted()
    assert (result.vehicle["time_s"].diff().max(), result.vehicle["aEgo"][60]) == (pytest.approx(10), None)
    assert "1 steps of the clock" in result.notes


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b', unit = "km/h"', b"", "vEgo needs a unit: one of m/s, km/h, mph"),
        (b'"km/h"', b'"deg"', "vEgo needs a unit"),
        (b"leftBlinker", b"left_blinker", "left_blinker is no channel; is it leftBlinker"),
        (b"leftBlinker", b"BRAKE", "a channel twice"),
        (b"cruiseState_enabled", b"gasPressed", "a column for cruiseState_enabled or cc_latActive"),
        (b"vEgo", b"leadOne_vLead", "a column for vEgo"),
        (b"above", b"over", "brakePressed: over"),
        (b"scale = -1", b"above = 1", "no flag or state"),
        (b'"Left"', b"Left", "must be TOML.*line 8"),
    ],
)
def test_a_wrong_map_is_refused_with_its_cause(old, new, cause):
    with pytest.raises(UsageError, match=f"map.toml: .*{cause}"):
        parse_column_map(MAP.replace(old, new), "map.toml")


def test_a_file_or_map_that_does_not_fit_is_listed(tmp_path):
    write(tmp_path / "a" / "columns.toml", MAP)
    write(tmp_path / "a" / "trip.csv", table().replace(b"Speed", b"v"))
    write(tmp_path / "b" / "columns.toml", b"time_s = 3")
    faults = sorted(source.fault for source in find(tmp_path))
    assert faults[0].endswith("trip.csv: its header lacks the column 'Speed' that the column map names")
    assert "b/columns.toml: time_s" in faults[1]


@pytest.mark.slow
def test_no_mutation_crashes_the_reader_or_the_maps_parser(tmp_path, rounds=60):
    draw = random.Random(0)

    def mutated(data):
        data = bytearray(data)
        for _ in range(draw.choice((1, 3, 10))):
            at, span = draw.randrange(len(data)), draw.choice((0, 1, 4))
            data[at : at + span] = draw.choice((draw.randbytes(span), b"9e99", b"-", b",", b"\n", b'"', b"[", b":"))
        return bytes(data)

    for _ in range(rounds):
        with suppress(UsageError):
            assert parse_column_map(mutated(MAP), "map.toml").root["vEgo"].unit
        write(tmp_path / "columns.toml", MAP.replace(b'"ms"', draw.choice((b'"ms"', b'"hh:mm:ss"'))))
        for source in find(write(tmp_path / "trip.csv", mutated(table(draw.choice((str, "0:01:{:02}".format)), 12)))):
            with suppress(RecordingError):
                assert decode_source(source, tmp_path).vehicle["time_s"].is_sorted()


def test_openlka_gives_its_events_as_it_lies(real_data, tmp_path):
    (source,) = find(real_data / "openlka")
    result, recipe = decode_source(source, tmp_path), Recipe()
    assert (source.device_id, source.route_name) == ("c0ffee00c0ffee04", "00000044--cccccccccc")
    assert (result.facts.vehicle_model, result.facts.origin_s, result.notes) == ("CHEVROLET_SILVERADO", 61.431, "")
    clips = result.vehicle.group_by(pl.col("time_s") > 600, maintain_order=True).agg(pl.len(), pl.mean("vEgo"))
    assert clips.drop("time_s").rows() == [(600, pytest.approx(speed, abs=1e-4)) for speed in (7.5303, 19.8425)]
    events = find_events("r", find_stretches(result.vehicle, recipe.signals), recipe.events)
    assert events.select(pl.col("time_s").round(1), "kind").rows() == [
        (49.7, "handover"),
        (677.7, "takeover"),
        (687.8, "handover"),
    ]
    assert result.vehicle["brakePressed"].is_null().all()
    assert events["trigger"][1] is None
    assert result["radar"].filter(leadOne_status=0)["leadOne_dRel"].is_null().all()
