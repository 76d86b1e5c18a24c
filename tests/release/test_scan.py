import json
import re
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest

from baton_assets.privacy.forbidden import Forbidden
from baton_assets.privacy.scan import Blocked, scan
from baton_assets.release.contents import copy_version
from baton_assets.release.publishing import release
from baton_assets.release.request import Request
from baton_assets.support.verification import seal, verify
from baton_models.store.feature_tables import feature_of, to_frame
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import BatonError
from baton_models.support.files import write_table, write_text
from tests.drives import device, route_name
from tests.homes import files_holding
from tests.release.planted import LATITUDE, LONGITUDE, NOON_UNIX_S, VIN
from tests.video.videos import moving_texture, write_video

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def forbidden(_corpus):
    return Forbidden.of(_corpus.home, "public")


@pytest.fixture
def small(_corpus, _public, tmp_path):
    """A release of one route that has GPS, and a way to change that route's tables."""
    (route_id,) = _corpus.route_ids(device(0))[:1]
    copy_version(VersionFolder(_corpus.home.versions / "v1"), tmp_path / "small", [route_id], "subset", "public")
    return tmp_path / "small", route_id


@pytest.mark.parametrize(
    ("text", "what", "in_every_tier"),
    [
        (f"from {device(1).upper()}", "an identifier", True),
        (f"x{route_name(1)}x", "an identifier", True),
        ("device 0011223344556677_x", "device id", True),
        (f"VIN {VIN}", "a VIN", True),
        ("vin plantedvin0000001", "a VIN", True),
        ("at 12.3456, −45.6789", "a coordinate", True),
        ("at 51.5072 -0.1276", "a coordinate", True),
        ("near 48° 8′ N", "a coordinate", True),
        ("lat=12.34", "a coordinate", True),
        (f"north of {LATITUDE}", "a coordinate", True),
        ("frame 0AA#1A6F1A6F", "a CAN payload", True),
        ("bytes 1a 6f 00 00 1a 6f 00 ff", "a CAN payload", True),
        ("0000002f--08878bcd5e", "route's name", False),
        ("2023-07-27--13-01-19", "a date", False),
        *(
            (day, "a date", False)
            for day in ("27.7.2023", "7/27/23", "27th of July", "Jul. 27", "20230727", "1690462879")
        ),
        ("heading 270", "a heading", False),
        *((time, "a time of day", False) for time in ("left at 07:45", "about 5pm", "at 5.30 p.m.")),
        *((path, "a path", True) for path in ("see /home/ann/notes", "(~/drives)", r"in C:\Users\ann")),
        ("ann@example.org asked", "an e-mail address", True),
    ],
)
def test_text_that_is_refused(forbidden, text, what, in_every_tier):
    assert what in " ".join(forbidden.in_text(text, free=True))
    assert bool(replace(forbidden, tier="derived").in_text(text, free=True)) == in_every_tier


@pytest.mark.parametrize(
    "text",
    [
        "r0123456789abcdef of c0123456789abcdef",
        "moved from 48.1375 s to 26.113 s",
        "0.9.4-release, 2025.003.000, 0.10.2",
        "0.1234567890123456, 0.1690462879",
        "lateral/longitudinal and/or 5 m/s, 1:30 into it, as https://example.org/a/b says of 3 amps",
        "HYUNDAI_AZERA_HEV_6TH_GEN " + "ab12" * 16,
    ],
)
def test_text_that_is_harmless(forbidden, text):
    assert forbidden.in_text(text, free=True) == []


def test_a_persons_name_blocks_free_text_and_not_batons_own_words(corpus, public):
    corpus("consent", "add", device(0), "--basis", "a form", "--contributor", "Test")
    corpus("consent", "add", device(1), "--basis", "a form", "--contributor", "Ann Lee")
    forbidden = Forbidden.of(corpus.home, "public")
    assert scan(public, forbidden) == []
    with (public / "CHANGELOG.md").open("a") as changelog:
        changelog.write("\nErratum: ANN LEE asked for it\n")
    assert scan(public, forbidden) == ["CHANGELOG.md: an identifier that the home knows (ann lee)"]


def _position(start):
    return (start + pl.int_range(pl.len()) / pl.len() / 94).cast(pl.Float32)


@pytest.mark.parametrize(
    ("table", "change", "what"),
    [
        ("routes", {"software": pl.lit("0.9.4 2023-07-27")}, "software holds a date"),
        ("routes", {"vehicle_model": pl.lit(VIN)}, "vehicle_model holds a VIN"),
        ("routes", {"contributor_id": pl.lit(device(0))}, "other than a pseudonym"),
        ("events", {"kind": pl.lit(device(0))}, "kind holds an identifier"),
        ("events", {"bearing_deg": pl.lit(1.0)}, "not the declared ones (bearing_deg)"),
        ("events", {"kind": pl.lit(b"\x1a\x6f")}, "not the declared ones (kind)"),
        ("stretches", {"start_s": pl.lit(1.69e9)}, "start_s holds a date"),
        ("action_windows", {"window_id": pl.col("route_id") + "-action-1690462879000000"}, "window_id holds a date"),
        ("grid", {"gas": _position(LATITUDE)}, "coordinates, in gas"),
        ("grid", {"gas": pl.lit(LATITUDE, pl.Float32), "brake": pl.lit(LONGITUDE, pl.Float32)}, "gas and brake"),
    ],
)
def test_what_is_planted_in_a_table_is_found(forbidden, small, table, change, what):
    folder, route_id = small
    file = folder / "routes.parquet" if table == "routes" else folder / table / f"{route_id}.parquet"
    pl.read_parquet(file).with_columns(**change).write_parquet(file)
    assert what in " ".join(scan(folder, forbidden))


def test_one_bad_file_among_many_is_named(forbidden, public, _corpus):
    route_id = _corpus.route_ids(device(3))[1]
    changes = {"grid": {"gas": _position(LATITUDE)}, "events": {"extra": 1}, "actions": {"time_s": pl.lit(1)}}
    for table, change in changes.items():
        file = public / table / f"{route_id}.parquet"
        pl.read_parquet(file).with_columns(**change).write_parquet(file)
    with (public / "CHECKSUMS.sha256").open("a") as sums:
        sums.write(f"{'0' * 64}  grid/{device(0)}.parquet\n")
    assert [finding.replace(route_id, "ID") for finding in scan(public, forbidden)] == [
        f"CHECKSUMS.sha256: an identifier that the home knows ({device(0)})",
        "actions/ID.parquet: columns that are not the declared ones (time_s)",
        "events/ID.parquet: columns that are not the declared ones (extra)",
        "grid/ID.parquet: the route's coordinates, in gas",
    ]


def test_what_places_a_route_on_a_map_stays_out_of_the_public_tier(corpus, forbidden, tmp_path):
    version, route_id = VersionFolder(corpus.home.versions / "v1"), corpus.route_ids(device(1))[0]
    road = to_frame("road", np.arange(20.0), np.ones((20, 14)))
    write_table(version.file("features/road", route_id), road)
    (version.path / "features/road/audit.json").write_text("{}")
    seal(version.path / "features/road")
    public = release(corpus.home, "v1", Request(out=tmp_path / "public")).path
    assert not verify(public).faults and not (public / "features/road").exists()
    coarse = pl.read_parquet(public / f"features/road.coarse/{route_id}.parquet")
    placing = feature_of("road").identifying
    assert coarse.drop("route_id", *placing).equals(road.drop(placing)) and coarse["road_density"].count() == 0

    copy_version(version, tmp_path / "derived", [route_id], "subset", "derived")
    assert scan(tmp_path / "derived", replace(forbidden, tier="derived")) == []
    assert "road_density could tell who or where" in " ".join(scan(tmp_path / "derived", forbidden))


def test_a_version_on_unix_time_is_told_what_to_do(corpus, tmp_path):
    route_id = corpus.route_ids(device(0))[0]
    file = VersionFolder(corpus.home.versions / "v1").file("stretches", route_id)
    write_table(file, pl.read_parquet(file).with_columns(pl.col("start_s", "end_s") + NOON_UNIX_S))
    for command in ("release", "export"):
        said = corpus(command, "v1", "--out", tmp_path / "out", code=1).err
        assert route_id in said and "baton freeze NEW --parent v1" in said
    assert not (tmp_path / "out").exists()


def test_a_bundle_that_an_old_decoder_left_on_the_time_of_day_is_not_released(corpus):
    route_id = corpus.route_ids(device(0))[0]
    file = VersionFolder(corpus.home.versions / "v1").file("stretches", route_id)
    write_table(file, pl.read_parquet(file).with_columns(pl.col("start_s", "end_s") + 8 * 3600))
    (facts,) = corpus.home.route(route_id).glob("*/facts.json")
    write_text(facts, re.sub(r',"decoder":"[^"]*"', "", facts.read_text()))
    with pytest.raises(BatonError, match=f"time of day.*{route_id}"):
        release(corpus.home, "v1", Request())


def test_a_route_whose_consent_is_gone_is_not_released(corpus, tmp_path):
    (tmp_path / "sheet.csv").write_text(f"device,basis,consent\n{device(0)},a form,no\n")
    corpus("consent", "import", tmp_path / "sheet.csv", code=None)
    with pytest.raises(BatonError, match=f"no consent.*{min(corpus.route_ids(device(0)))}"):
        release(corpus.home, "v1", Request())
    assert "no consent" in corpus("export", "v1", "--out", tmp_path / "out", code=1).err
    assert not list(corpus.path.glob("releases/*")) and not (tmp_path / "out").exists()


def test_metadata_and_strange_files_are_found(forbidden, small):
    folder, route_id = small
    assert scan(folder, forbidden) == []
    name = f"{route_id}.parquet"
    pl.read_parquet(folder / "events" / name).write_parquet(folder / "events" / name, metadata={"note": "hello"})
    table = pq.read_table(folder / "stretches" / name)
    schema = table.schema.set(0, table.schema.field(0).with_metadata({"note": "hello"}))
    pq.write_table(table.cast(schema), folder / "stretches" / name)
    shutil.copy(folder / "grid" / name, folder / "grid" / "r0123456789abcdef.parquet")
    (folder / "actions" / name).write_text("no table")
    (folder / "gps.parquet").touch()
    (folder / "README.md").symlink_to(folder / "CHANGELOG.md")
    assert [finding.replace(route_id, "ID")[:50] for finding in scan(folder, forbidden)] == [
        "README.md: a file that is not on the allow-list",
        "actions/ID.parquet: it can't be read as what its n",
        "events/ID.parquet: Parquet metadata, which could h",
        "gps.parquet: a file that is not on the allow-list",
        "grid/r0123456789abcdef.parquet: data of a route th",
        "stretches/ID.parquet: Parquet metadata, which coul",
    ]


def test_sound_tags_and_cabin_video_are_found(forbidden, small):
    folder, route_id = small
    path = folder / "video" / f"{route_id}-dcamera-0.mp4"
    write_video(path, moving_texture(2, (48, 32)), sound=True, metadata={"comment": VIN})
    for tier in ("public", "derived", "restricted"):
        found = " ".join(scan(folder, replace(forbidden, tier=tier)))
        assert all(what in found for what in ("sound", "the metadata tag comment", "a VIN"))
        assert ("cabin video" in found) == (tier != "restricted")


def test_a_finding_blocks_the_release_and_stays_out_of_dagster(corpus, tmp_path):
    version = corpus.home.versions / "v1"
    with (version / "CHANGELOG.md").open("a") as changelog:
        changelog.write(f"\nErratum: the car {VIN} had a faulty radar\n")
    seal(version)
    said = corpus("release", "v1", "--out", tmp_path / "out" / "v1", code=1).err
    assert f"CHANGELOG.md: a VIN ({VIN.lower()})" in said
    assert not any((tmp_path / "out").iterdir())
    assert not files_holding(corpus.path / "dagster", VIN, VIN.lower())
    assert json.loads(corpus("releases", "--format", "json").out) == []


def test_an_erratum_that_would_block_its_release_is_refused(corpus):
    asked = ["erratum", "v1", "--route", corpus.route_ids(device(0))[0], "--drop", "--reason", "driven on 27 July"]
    assert "must not hold a date" in corpus(*asked, code=2).err


def test_software_that_is_numbered_by_date_keeps_its_year(corpus):
    version = corpus.home.versions / "v1"
    names = ["2024.06.15", "2024.6.5.1-release", "2024.06", "15.6.2024", "24.06.15", "2025.003.000", "0.10.2", None]
    pl.read_parquet(version / "routes.parquet").with_columns(software=pl.Series(names)).write_parquet(
        version / "routes.parquet"
    )
    seal(version)
    released = release(corpus.home, "v1", Request()).path
    assert pl.read_parquet(released / "routes.parquet")["software"].to_list() == [*["2024"] * 4, "24", *names[5:]]


def test_the_real_routes_planted_details(baton, real_data, tmp_path):
    planted = ["c0ffee00c0ffee01", "c0ffee00c0ffee02", "c0ffee00c0ffee03", "PLANTEDVIN0000001", "12.3456, -45.6789"]
    baton("ingest", real_data / "routes", "--consent", "example data")
    baton("freeze", "real")
    out = release(baton.home, "real", Request(out=tmp_path / "out")).path
    names = baton.home.ledger.column("SELECT name FROM routes")
    assert not files_holding(out, *planted, *names, "c0ffee", "planted-secret", "12.3456", "45.6789")
    fixes = pl.read_parquet(list(baton.path.glob("routes/*/*/gps.parquet"))).select("latitude", "longitude")
    assert abs(fixes["latitude"].median() - 12.3456) < 0.1
    for table in map(pl.read_parquet, out.rglob("*.parquet")):
        assert not any(detail in table.select(pl.col(pl.String)).write_csv() for detail in (*planted, *names))
        assert not any(np.isin(column, fixes.to_numpy()).any() for column in table if column.dtype.is_float())

    version = baton.home.versions / "real"
    clean = (version / "CHANGELOG.md").read_text()
    for detail in (*planted, names[0]):
        (version / "CHANGELOG.md").write_text(f"{clean}\nSee {detail}.\n")
        seal(version)
        with pytest.raises(Blocked, match="CHANGELOG"):
            release(baton.home, "real", Request(out=tmp_path / "blocked"))
    assert not (tmp_path / "blocked").exists()
