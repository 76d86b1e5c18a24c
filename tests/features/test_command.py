"""`baton features` on small simulated homes. A stand-in reads each frame's brightness, in place of the encoder."""

import csv
import io
import json
import shutil
import sys

import dagster as dg
import numpy as np
import polars as pl
import pytest

from baton_assets.cli import main
from baton_assets.corpus import feature_store
from baton_assets.corpus.integrity import store_table
from baton_assets.defs import build_definitions
from baton_assets.defs.launch import launcher
from baton_assets.defs.launch_features import import_demo_features
from baton_assets.defs.partitions import range_tags
from baton_assets.features import routes
from baton_assets.features.attaching import attach
from baton_assets.features.extraction import Extractor
from baton_assets.features.importing import import_files, match_routes, read_npz
from baton_assets.features.settings import Settings
from baton_assets.home.folder import Home
from baton_assets.recordings.simulator import Fleet, feature_files, write_fleet
from baton_assets.video.sampling import picture
from baton_models import Benchmark
from baton_models.support.checksums import read_checksums
from baton_models.support.errors import BatonError
from baton_models.support.files import read_table, sha256
from tests.homes import Cli, withdraw_routes
from tests.recordings import logs
from tests.video.videos import write_video

pytestmark = pytest.mark.slow

FLEET = Fleet(routes=6, hours=1.0, drivers=4, cars=3, features=True, handovers_per_hour=90, thinned_share=1)


def baton(home, *arguments):
    with pytest.raises(SystemExit) as exit:
        main([*map(str, arguments), "--home", str(home.path)])
    return exit.value.code


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frozen")
    write_fleet(FLEET, folder / "fleet")
    home = Home(folder / "home")
    home.open(home.path).make_key(b"key")
    assert baton(home, "ingest", folder / "fleet", "--consent", "simulated") == baton(home, "freeze", "v1") == 0
    return folder


@pytest.fixture
def home(frozen, tmp_path):
    return Home(shutil.copytree(frozen / "home", tmp_path / "home"))


def files_of(frozen, feature):
    return [file.path for file in feature_files(frozen / "fleet") if file.feature == feature]


def revisions(home):
    return [route for route, *_ in feature_store.wanted_decodings(home).values()]


def table(home, capsys, *arguments):
    capsys.readouterr()
    assert baton(home, *arguments, "--format", "csv") == 0
    return list(csv.DictReader(io.StringIO(capsys.readouterr().out)))


def test_simulated_features_reach_the_version_the_view_and_leave_with_a_withdrawal(home, frozen, capsys):
    assert table(home, capsys, "sql", "SELECT nose_x FROM pose") == []
    with launcher(home) as running:
        import_demo_features(running, frozen / "fleet")
        assert len(running.instance.get_materialized_partitions(dg.AssetKey("pose_features"))) == 6
    bench = Benchmark(home.versions / "v1")
    assert bench.features() == ["pose", "pose.10hz", "video_cabin.simulated", "video_road.simulated"]
    ((route_id, (file,)), *_) = match_routes(home, files_of(frozen, "video_road"))[0].items()
    windows, source = bench.windows("action", part=None).filter(route_id=route_id)[::50], np.load(file)
    rows = np.searchsorted(source["timestamps"], windows["end_s"].to_numpy() + 1e-6) - 1
    np.testing.assert_array_equal(bench.sequences("video_road", windows)[:][:, -1], source["features"][rows])
    (seen,) = table(home, capsys, "sql", "SELECT count(DISTINCT route_id) AS routes, avg(nose_x) AS x FROM pose")
    assert seen["routes"] == "6" and 0 < float(seen["x"]) < 1
    coverage = table(home, capsys, "features", "coverage", "v1")
    assert {row["class"] for row in coverage if row["task"] == "takeover"} == {"positive", "negative"}
    assert 0.5 < min(float(row["covered"]) for row in coverage if int(row["windows"]) > 100) < 1
    bench.folder.file("features/pose", route_id).unlink()
    pose = [row for row in table(home, capsys, "features", "coverage", "v1") if row["feature"] == "pose"]
    having, every = (
        sum(int(row[name]) for row in pose if row["task"] == "action") for name in ("windows", "all_windows")
    )
    actions = bench.windows("action", part=None)
    assert (every, every - having) == (len(actions), len(actions.filter(route_id=route_id)))

    assert baton(home, "withdraw", bench.routes.filter(route_id=route_id)["contributor_id"][0], "--yes") == 0
    assert not list(home.path.rglob(f"*{route_id}*"))
    for folder in (home.versions / "v1" / "features").iterdir():
        assert read_checksums(folder) == {
            file.name: sha256(file) for file in folder.iterdir() if file.suffix != ".sha256"
        }
        assert route_id not in (folder / "audit.json").read_text()


@pytest.mark.parametrize(("stamps", "delay_s"), [("centre", 1), ("start", 2)])
def test_imported_rows_are_stamped_with_their_last_instant(home, frozen, tmp_path, stamps, delay_s):
    one = feature_files(frozen / "fleet")[0]
    file = tmp_path / f"CAR__{one.device}__{one.name.replace('/', '__')}.npz"
    np.savez(file, timestamps=[11.0, 10, 12], features=np.float16([[2, 2], [1, 1], [0, 0]]))
    arguments = ("features", "import", file, "--feature", "video_cabin", "--stamps", stamps)
    assert baton(home, *arguments) == 2
    assert baton(home, *arguments, "--encoder", "ViT L") == 0
    (stored,) = map(read_table, home.versions.glob("v1/features/video_cabin.vit-l/*.parquet"))
    assert stored["time_s"].to_list() == [10 + delay_s, 11 + delay_s, 12 + delay_s]
    np.testing.assert_array_equal(stored["values"].to_numpy()[:, 0], [1, 2, np.nan])


@pytest.mark.parametrize(
    ("name", "arrays", "cause"),
    [
        ("video_road.a", {"timestamps": [1.7e9], "features": [[1.0]]}, "not seconds on its route's clock"),
        ("video_road.a", {"timestamps": [1, 1], "features": [[1], [2]]}, "repeated"),
        ("video_road.a", {"timestamps": [1, 2], "features": [[1]]}, "for each stamp"),
        ("video_road.a", {"timestamps": [1], "features": [[1e6]]}, "too large"),
        ("video_road.a", {"times": [1]}, "needs `timestamps`"),
        ("video_road.a", {"timestamps": [1], "features": np.array([[None]])}, "no readable"),
        ("pose", {"timestamps": [1], "features": np.full((1, 51), 300)}, "not pixels"),
        ("pose", {"timestamps": [1], "features": np.ones((1, 96))}, "17 ×"),
    ],
)
def test_a_bad_file_is_named_and_the_others_go_on(home, tmp_path, name, arrays, cause):
    bad, good = (tmp_path / f"{route.route_id}.npz" for route in revisions(home)[:2])
    np.savez(bad, **arrays)
    np.savez(good, timestamps=[1], features=np.ones((1, 51)))
    result = import_files(home, [bad, good, tmp_path / "stranger.npz"], name, 0)
    assert result.routes == [good.stem] and result.unmatched == [tmp_path / "stranger.npz"]
    assert len(result.failures) == 1 and str(bad) in result.failures[0] and cause in result.failures[0]


def test_an_imported_keypoint_at_the_origin_is_missing(home, tmp_path):
    route, points = revisions(home)[0], np.full((2, 17, 3), 0.5)
    points[1, 9] = 0, 0, 0.4
    np.savez(tmp_path / f"{route.route_id}.npz", timestamps=[1, 1.5], keypoints=points)
    import_files(home, [tmp_path / f"{route.route_id}.npz"], "pose", 0)
    stored = read_table(
        feature_store.feature_file(route, "pose"), ["left_wrist_x", "left_wrist_dy", "left_hand_x", "nose_x"]
    )
    assert stored.row(1) == (None, None, None, 0.5)


def test_a_freeze_from_the_ui_waits_for_no_feature(home):
    """The UI asks for confirmation if a parent outside the run could be materialized, and never was."""
    graph = build_definitions(home).resolve_asset_graph()
    own = graph.get(dg.AssetKey("version_features"))
    assert [key.to_user_string() for key in own.parent_keys if graph.get(key).is_materializable] == ["benchmark"]
    assert dg.AssetKey("pose_features") in graph.get_ancestor_asset_keys(own.key)


def test_an_archive_that_unpacks_too_large_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("baton_assets.features.importing.MAX_BYTES", 1000)
    np.savez_compressed(tmp_path / "a.npz", timestamps=np.arange(500), features=np.ones((500, 1)))
    with pytest.raises(BatonError, match="over the limit"):
        read_npz(tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda frame: frame.drop("nose_y"), "columns differ"),
        (lambda frame: frame.with_columns(pl.col("nose_x") * 1928), "nose_x: spans"),
        (lambda frame: frame.reverse(), "do not rise"),
        (lambda frame: frame.with_columns(pl.col("time_s") + 1000), "outside the route"),
    ],
)
def test_a_faulty_route_is_left_out_of_the_version(home, frozen, monkeypatch, spoil, cause):
    import_files(home, files_of(frozen, "pose"), "pose", 0)
    route = revisions(home)[0]
    store_table(feature_store.feature_file(route, "pose"), spoil(read_table(feature_store.feature_file(route, "pose"))))
    (attached,) = attach(home, "v1")
    assert attached.routes == 5 and cause in attached.faults[0]
    assert route.route_id not in Benchmark(home.versions / "v1").feature_routes("pose")


def test_absence_that_gives_the_label_away_keeps_a_feature_out(home):
    for route in revisions(home):
        time_s = np.arange(0, route.table("stretches")[-1, "end_s"], 0.5)
        ahead = route.table("events")["time_s"].to_numpy() - time_s[:, None]
        values = np.where(((ahead > 0) & (ahead < 5)).any(axis=1), np.nan, 1)[:, None]
        feature_store.save(route, "video_cabin.telling", time_s, values, "a", "")
        feature_store.save(route, "video_cabin.whole", time_s, np.ones_like(values), "a", "")
    telling, whole = attach(home, "v1")
    assert (telling.audit, whole.audit) == ("failed", "passed") and "give labels away" in telling.faults[0]
    assert Benchmark(home.versions / "v1").features() == ["video_cabin.whole"]


def test_a_version_follows_its_routes_rows_but_never_mixes_methods(home):
    first, second, third = revisions(home)[:3]
    feature_store.save(first, "video_road.a", np.array([5.0]), np.ones((1, 2)), "weights 1", "")
    feature_store.save(second, "video_road.a", np.array([9.0]), np.ones((1, 2)), "weights 1", "")
    attach(home, "v1")
    for route, method in ((first, "weights 1"), (second, "weights 1"), (third, "weights 2")):
        feature_store.save(route, "video_road.a", np.array([9.0]), np.ones((1, 2)), method, "")
    (attached,) = attach(home, "v1")
    folder = home.versions / "v1/features/video_road.a"
    assert {file.stem: read_table(file)[0, "time_s"] for file in folder.glob("*.parquet")} == {
        first.route_id: 9,
        second.route_id: 9,
    }
    assert "another method" in attached.faults[0] and len(read_checksums(folder)) == 3
    assert attached.replaced == 1


def test_rows_that_were_made_again_never_stay_in_a_version(home):
    first, second = revisions(home)[:2]
    folder = home.versions / "v1/features/video_road.a"

    def held_after(route, time_s, method):
        feature_store.save(route, "video_road.a", np.array(time_s), np.ones((len(time_s), 2)), method, "")
        attach(home, "v1")
        files = {file.name: sha256(file) for file in folder.glob("*") if file.suffix != ".sha256"}
        assert not files or read_checksums(folder) == files
        return {file.stem: read_table(file)[0, "time_s"] for file in folder.glob("*.parquet")}

    held_after(first, [5.0], "old")
    assert held_after(second, [5.0], "old") == {first.route_id: 5, second.route_id: 5}
    assert held_after(first, [6.0], "new") == {second.route_id: 5}
    assert held_after(second, [7.0], "new") == {first.route_id: 6, second.route_id: 7}
    assert held_after(first, [8.0, 8.0], "new") == {second.route_id: 7}
    assert f"{first.route_id} is left out of video_road.a: time_s" in Cli(home.path)("freeze", "v1").err
    assert held_after(second, [], "new") == {}
    assert Benchmark(home.versions / "v1").features() == []


@pytest.mark.parametrize("format_1", [False, True])
def test_a_feature_file_that_was_saved_over_is_never_used_again(home, format_1):
    route, name = revisions(home)[0], "video_road.a"
    feature_store.save(route, name, np.array([5.0]), np.ones((1, 2)), "a", "")
    attach(home, "v1")
    held, own = home.versions / f"v1/features/{name}/{route.route_id}.parquet", feature_store.feature_file(route, name)
    if format_1:
        own.with_suffix(".sha256").unlink()
        assert name in feature_store.records(route)
        own.with_suffix(".sha256").unlink()
    held.chmod(0o644)
    edited = io.BytesIO()
    read_table(held).with_columns(time_s=6.0).write_parquet(edited)
    held.write_bytes(edited.getvalue())
    assert name not in feature_store.records(route)
    assert "saved over" in attach(home, "v1")[0].faults[0]
    feature_store.save(route, name, np.array([5.0]), np.ones((1, 2)), "a", "")
    assert not attach(home, "v1")[0].faults and read_table(held)[0, "time_s"] == 5


@pytest.fixture
def encoded(monkeypatch):
    seen = []

    def encode(clips):
        seen.extend(clips)
        return np.array(clips, np.float16)

    stand_in = Extractor("brightness", 1, 2, lambda frame, scaler: picture(frame, scaler).mean(), encode)
    monkeypatch.setattr(routes, "_encoder", lambda *_: stand_in)
    return seen


def record(folder, number):
    """A segment of 32 s, whose road video is as bright as 50 × (its number + 1) and begins 0.2 s into it."""
    start = 32 * number + 0.2
    frames = [
        logs.event(
            start + n / 20,
            qRoadEncodeIdx={
                "segmentNum": number,
                "segmentId": n,
                "timestampEof": round((logs.BOOT_S + start + n / 20) * 1e9),
            },
        )
        for n in range(640)
    ]
    segment = folder / f"{logs.ROUTE}--{number}"
    logs.write(segment / "rlog", [*logs.segment(number, seconds=32), *frames])
    return write_video(segment / "qcamera.ts", [np.full((32, 48, 3), 50 * (number + 1), np.uint8)] * 640)


def test_a_route_that_grows_encodes_only_what_is_new_and_versions_keep_their_revision(tmp_path, encoded, capsys):
    home, drives = Home(tmp_path / "home"), tmp_path / "drives"
    extract = ("features", "--only", "video", "--encoder", "dinov2-small")
    record(drives, 0)
    assert baton(home, "ingest", drives, "--consent", "made up") == baton(home, "freeze", "v1") == 0
    record(drives, 1)
    assert baton(home, "ingest", drives) == baton(home, "freeze", "v2") == baton(home, *extract) == 0
    old, new = (
        read_table(next(home.versions.glob(f"{name}/features/video_road.dinov2-small/r*"))) for name in ("v1", "v2")
    )
    assert old["time_s"].to_list() == list(np.arange(0.5, 33, 0.5)) and new[-1, "time_s"] == 64.5
    np.testing.assert_allclose(new["values"].to_numpy()[:, 0], np.where(new["time_s"] < 32.2, 50, 100), atol=3)
    assert len(encoded) == 130

    video = record(drives, 2)
    assert baton(home, "ingest", drives) == 0
    video.rename(tmp_path / "aside")
    capsys.readouterr()
    assert baton(home, *extract) == 1
    assert f"{video}: the file has vanished" in capsys.readouterr().err
    stored = b"".join(file.read_bytes() for file in (home.path / "dagster").rglob("*") if file.is_file())
    assert str(drives).encode() not in stored
    (tmp_path / "aside").rename(video)
    assert baton(home, *extract) == baton(home, *extract) == 0
    assert len(encoded) == 195


def test_another_owners_model_of_the_same_name_is_not_taken_as_done(tmp_path, monkeypatch):
    def load(encoder, *_):
        return Extractor(encoder, 1, 2, lambda *_: 0, lambda _: np.full((1, 1), len(encoder), np.float16))

    home = Home(tmp_path / "home")
    record(tmp_path / "drives", 0)
    assert baton(home, "ingest", tmp_path / "drives", "--consent", "made up") == 0
    monkeypatch.setattr(routes, "_encoder", load)
    for encoder in ("one/model", "another/model"):
        routes.make_features(revisions(home), Settings(encoder=encoder), "video")
        assert feature_store.records(revisions(home)[0])["video_road.model"].method == encoder


def test_a_withdrawal_during_extraction_wins(tmp_path, monkeypatch):
    home = Home(tmp_path / "home")
    record(tmp_path / "drives", 0)
    assert baton(home, "ingest", tmp_path / "drives", "--consent", "made up") == 0
    (route,) = revisions(home)

    def encode(clips):
        if route.path.exists():
            withdraw_routes(home, [route.route_id])
        return np.zeros((1, 1))

    monkeypatch.setattr(routes, "_encoder", lambda *_: Extractor("slow", 1, 2, lambda *_: 0, encode, threads=1))
    assert baton(home, "features", "--only", "video", "--encoder", "dinov2-small") == 0
    assert not list(home.path.rglob(f"*{route.route_id}*"))


def test_a_missing_extra_gives_the_line_that_installs_it(home, monkeypatch, capsys):
    for name in ("road_context", "road_map"):
        monkeypatch.delitem(sys.modules, f"baton_assets.features.{name}", raising=False)
        monkeypatch.delattr(f"baton_assets.features.{name}", raising=False)
    monkeypatch.setitem(sys.modules, "osmium", None)
    assert baton(home, "features", "--only", "road") == 1
    assert capsys.readouterr().err.count('pip install "baton[media]==') == 1


def test_road_context_and_wrong_calls(home, tmp_path):
    osmium = pytest.importorskip("osmium")
    route = next(route for route in revisions(home) if route.facts.decoded.rows["gps"])
    (tmp_path / "map.osm").write_text("no map")
    for wrong in (
        ("--only", "sound"),
        ("--encoder", "dino"),
        ("--map", tmp_path / "absent"),
        ("--map", tmp_path / "map.osm"),
    ):
        assert baton(home, "features", *wrong) == 2
    with launcher(home) as running:
        # As from the UI.
        running.run("extract_features", tags=range_tags([route.route_id]))
        assert len(running.instance.get_materialized_partitions(dg.AssetKey("road_features"))) == 1
    assert baton(home, "features") == 0
    bench = Benchmark(home.versions / "v1")
    windows = bench.windows("takeover", part=None).filter(pl.col("route_id").is_in(bench.feature_routes("road")))
    assert bench.features() == ["road.gps"]
    assert (bench.road(windows)["gps_speed"] - bench.statistics(windows)["vEgo_last"]).abs().median() < 1

    # A map of the route's own track.
    track = read_table(route.file("gps"), ["longitude", "latitude"]).gather_every(3).rows()
    with osmium.SimpleWriter(tmp_path / "track.osm.pbf") as writer:
        for number, place in enumerate(track, 1):
            writer.add_node(osmium.osm.mutable.Node(id=number, location=place))
        writer.add_way(
            osmium.osm.mutable.Way(id=1, nodes=range(1, len(track) + 1), tags={"highway": "trunk", "lanes": "3"})
        )
    assert baton(home, "features", "--map", tmp_path / "track.osm.pbf") == baton(home, "freeze", "v2") == 0
    later = Benchmark(home.versions / "v2")
    assert later.features() == ["road", "road.gps"], "a new version gets what its routes have"
    assert later.road(windows.filter(route_id=route.route_id))["lanes"].unique().to_list() == [3]


def test_pose_from_a_raw_cabin_video_reaches_the_view(tmp_path, capsys):
    for package in ("ai_edge_litert", "skimage"):
        pytest.importorskip(package)
    from tests.features.cabins import DRIVER, cabin

    home, segment = Home(tmp_path / "home"), tmp_path / "drives" / f"{logs.ROUTE}--0"
    frames = [
        logs.event(
            4 + n / 20, driverEncodeIdx={"segmentId": n, "timestampEof": round((logs.BOOT_S + 4 + n / 20) * 1e9)}
        )
        for n in range(20)
    ]
    logs.write(segment / "rlog", [*logs.segment(0, seconds=32), *frames])
    write_video(segment / "dcamera.hevc", [cabin()[::2, ::2]] * 10 + [cabin(driver=False)[::2, ::2]] * 10)
    assert baton(home, "ingest", tmp_path / "drives", "--consent", "made up") == 0
    assert baton(home, "features", "--only", "pose") == 0
    rows = table(home, capsys, "sql", "SELECT time_s, nose_x FROM pose ORDER BY time_s")
    assert [float(row["time_s"]) for row in rows] == [4, 4.5, 5]
    assert float(rows[0]["nose_x"]) == pytest.approx(DRIVER[0], abs=0.02) and rows[1]["nose_x"] == ""

    # A later decoder finds that the driver sits on the other side.
    (route,) = revisions(home)
    facts = json.loads((route.path / "facts.json").read_text())
    facts["decoded"]["right_hand_drive"] = True
    (route.path / "facts.json").write_text(json.dumps(facts))
    assert routes.make_features(revisions(home), Settings(), "pose").made == ["pose"]
    assert read_table(feature_store.feature_file(route, "pose"))[0, "nose_x"] < 0.5
