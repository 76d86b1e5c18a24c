"""One drive, or one person, is known as one in whatever form it arrives."""

import itertools
import json

import polars as pl
import pytest

from baton_assets.recordings import drive_hashes
from baton_assets.recordings.discovery import find
from baton_assets.recordings.simulator import Route, simulate_drive
from tests.drives import device, drive, route_name, write_bundle
from tests.homes import Cli, contents
from tests.recordings.logs import DEVICE, ROUTE, decode_source, decoded, event, opening, write_route
from tests.recordings.test_bundles import bundle

pytestmark = pytest.mark.slow

MOTION = ("vEgo", "aEgo", "steeringAngleDeg")


def vehicle(seed, seconds=180):
    return simulate_drive(Route(seed=(seed,), duration_s=seconds)).streams["vehicle_dynamics"]


def minutes(rows, first, last):
    return rows.filter(pl.col("time_s").is_between(60 * first, 60 * last, "left"))


def motion_marks(rows):
    return set(drive_hashes.motion_marks(rows["time_s"].to_numpy(), {name: rows[name].to_numpy() for name in MOTION}))


def cut(rows, **saving):
    """As a bundle has them, on a clock of its own."""
    return rows.with_columns(pl.col("time_s") - pl.col("time_s").first() + 0.4).write_csv(**saving)


def test_a_bundle_shares_a_mark_with_the_log_that_it_was_cut_from(tmp_path):
    rows = vehicle(0)
    qlog = rows.select("time_s", *MOTION).gather_every(10, offset=3)
    segments = [
        [*opening(), *(event(row.pop("time_s"), carState=row) for row in minutes(qlog, at, at + 1).to_dicts())]
        for at in range(3)
    ]
    log = set(decoded(write_route(tmp_path / "log", *segments, name="qlog")).facts.marks)
    for at, (first, last) in enumerate([(0, 3), (1, 2), (1, 3)]):
        assert log & set(decoded(bundle(tmp_path / str(at), cut(minutes(rows, first, last)))).facts.marks)
    assert not log & set(decoded(bundle(tmp_path / "other", cut(vehicle(1)))).facts.marks)


@pytest.mark.parametrize("decimals", [3, 4, 6])
def test_a_real_drive_is_known_in_rounded_bundles(real_data, tmp_path, decimals):
    logs = [decode_source(source, tmp_path) for source in find(real_data / "routes")]
    for at, log in enumerate(logs):
        copy = decoded(bundle(tmp_path / str(at), cut(log.vehicle, float_precision=decimals)))
        assert [bool(set(copy.facts.marks) & set(one.facts.marks)) for one in logs] == [one is log for one in logs]


def test_landmarks_are_few_and_shared_only_where_recordings_overlap():
    rows = vehicle(2, seconds=600)
    whole, parts = motion_marks(rows), [motion_marks(minutes(rows, at, at + 1)) for at in range(10)]
    assert 50 < len(whole) < 150
    assert len(whole - set().union(*parts)) < 0.1 * len(whole)
    assert all(whole & part for part in parts)
    assert not any(one & other for one, other in itertools.combinations(parts, 2))
    parked, smooth = rows.with_columns(vEgo=0.0), rows.with_columns(aEgo=pl.col("time_s").sin())
    assert motion_marks(parked) == motion_marks(smooth) == set()


def test_marks_of_the_first_decoder_are_still_given(tmp_path):
    """Ledgers bar withdrawn drives by these."""
    steady = pl.DataFrame({"time_s": [0, 1], "vEgo": [5, 5], "gas": [0, 0], "gasPressed": [1, 0]})
    found = [decoded(bundle(tmp_path / "steady", steady.write_csv()))]
    found.append(decoded(bundle(tmp_path / "varied", drive(0, seconds=60)["vehicle_dynamics"].write_csv())))
    found.append(decoded(write_route(tmp_path / "log", [event(at, carState={"vEgo": at}) for at in range(3)])))
    assert [result.facts.marks[-1] for result in found] == [
        "9e402625e4c981ced5dab0ee00b09335",
        "9ef8164d06d65d283e6ae8cefb86b8f2",
        "20da95d0d02174de",
    ]


def part(folder, rows, first, last):
    """Some minutes of one drive, as a bundle with a clock of its own."""
    own = minutes(rows, first, last).with_columns(pl.col("time_s") - pl.col("time_s").first())
    return write_bundle(folder, device(1), f"{route_name(1)}/route_{first:.0f}-{last:.0f}", {"vehicle_dynamics": own})


def seconds_held(folder):
    """Speed tells the instants of a drive apart well enough to show one that is there twice."""
    grid = pl.read_parquet(folder / "grid")
    moving = grid.filter(pl.col("vEgo") > 1).select(MOTION)
    assert moving.is_duplicated().mean() < 0.01
    return len(grid) / 50


def test_overlapping_recordings_give_each_second_once(baton, tmp_path):
    rows = vehicle(3, seconds=360)
    for span in ((0, 3), (1, 2), (2, 4.5), (4.4, 6)):
        part(tmp_path / "in", rows, *span)
    said = baton("ingest", tmp_path / "in", "--consent", "a form").out
    assert said.count("copy: ") == 1
    baton("freeze", "v1")
    assert seconds_held(baton.path / "versions/v1") == pytest.approx(360, abs=0.2)


def test_a_clip_that_is_published_does_not_shut_out_the_whole_drive(baton, tmp_path):
    rows = vehicle(3, seconds=300)
    baton("ingest", part(tmp_path / "in", rows, 2, 3), "--consent", "a form")
    baton("freeze", "v1")
    assert "60 s that another route has" in baton("ingest", part(tmp_path / "in", rows, 0, 5)).out
    assert "Stale: nothing" in (said := baton("status").out) and "erratum" not in said
    baton("freeze", "v2")
    assert seconds_held(baton.path / "versions/v2") == pytest.approx(300, abs=0.2)
    assert contents(baton.path / "versions/v1/grid").items() < contents(baton.path / "versions/v2/grid").items()


def sample(folder, number, dongle_id):
    where = write_bundle(folder, f"driver_{number}", "route_1", drive(100 + number, seconds=40))
    (where / "metadata.json").write_text(json.dumps({"dongle_id": dongle_id}))
    return folder


def test_a_numbered_driver_is_the_device_that_their_metadata_names(tmp_path):
    baton = Cli.new(tmp_path / "home")
    for number, dongle_id in enumerate([device(1), "0" * 16, "0" * 16, "hidden", "hidden"]):
        sample(tmp_path / "in", number, dongle_id)
    write_bundle(tmp_path / "in", device(1), route_name(1), drive(1, seconds=40))
    baton("ingest", tmp_path / "in", "--consent", "a form")
    people = baton.home.ledger.column("SELECT contributor_id FROM corpus")
    assert (len(people), len(set(people)), people.count(baton.home.pseudonym("c", device(1)))) == (6, 5, 2)

    baton("withdraw", device(1), "--yes")
    baton("ingest", sample(tmp_path / "later", 9, device(1)), "--consent", "a form")
    assert baton.home.ledger.column("SELECT count(*) FROM routes") == [4]


@pytest.mark.parametrize("arrivals", [["."], ["bundle", "log"]])
def test_of_a_log_and_a_bundle_of_one_name_the_fuller_is_kept(tmp_path, arrivals):
    baton, rows = Cli.new(tmp_path / "home"), vehicle(0)
    qlog = minutes(rows, 0, 1).select("time_s", *MOTION).gather_every(10).to_dicts()
    log = write_route(tmp_path / "in/log", [*opening(), *(event(row.pop("time_s"), carState=row) for row in qlog)])
    kept = write_bundle(tmp_path / "in/bundle", DEVICE, ROUTE, {"vehicle_dynamics": rows})
    said = "".join(baton("ingest", tmp_path / "in" / one, "--consent", "a form").out for one in [*arrivals, "."])
    assert f"copy: {log}/{ROUTE}--0 is the same drive as {kept}" in said
    assert said.count("0 decoded now") == 1
    assert baton.home.ledger.column("SELECT source_path FROM corpus") == [str(kept)]

    baton("withdraw", DEVICE, "--route", ROUTE, "--yes")
    baton("ingest", tmp_path / "in", "--consent", "a form")
    assert baton.home.ledger.column("SELECT count(*) FROM routes") == [0]


def test_of_a_log_and_a_bundle_that_are_as_long_the_log_is_kept(baton, tmp_path):
    rows = minutes(vehicle(0), 0, 1)
    qlog = rows.select("time_s", *MOTION).gather_every(10).to_dicts()
    states = (event(row.pop("time_s"), carState=row | {"cruiseState": {"enabled": True}}) for row in qlog)
    log = write_route(tmp_path / "log", [*opening(), *states])
    write_bundle(tmp_path / "bundle", DEVICE, ROUTE, {"vehicle_dynamics": rows})
    baton("ingest", log, tmp_path / "bundle", "--consent", "a form")
    assert baton.one("SELECT source_path FROM routes").startswith(str(log))
