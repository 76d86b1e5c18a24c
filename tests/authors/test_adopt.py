import json
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import polars as pl
import pytest

from baton_assets.authors import adopting
from baton_assets.authors.joining import join_routes
from baton_assets.authors.reading import read_published
from baton_assets.corpus.intake import register
from baton_assets.home.folder import Home
from baton_assets.protocol.authors_layout import TIMES
from baton_assets.recordings.source import Source, SourceFile
from baton_assets.release.publishing import release
from baton_assets.release.request import Request
from baton_assets.report.contents import labels_section
from baton_assets.viewer.places import in_folder
from baton_assets.viewer.scene import events_of
from baton_models import Benchmark
from baton_models.schema.recipe import Recipe
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import BatonError
from tests.authors.tables import PARTS, changes, tables, their_id, write
from tests.drives import CARS, device, drive, route_name, write_bundle
from tests.homes import Cli, files_holding, withdraw_routes

pytestmark = pytest.mark.slow

HANDOVERS = "task2_activation_samples_h3.csv"
STRANGER = their_id(9, 0)


@pytest.fixture(scope="module")
def _adoption(_frozen_home, tmp_path_factory):
    """Their tables also hold an event that Baton doesn't find, two unusable windows and a route that nobody has."""
    root, made = tmp_path_factory.mktemp("adoption"), tables()
    made["takeover_events_or.csv"].append(made["takeover_events_or.csv"][0] | {"event_time_sec": 2.0})
    made[HANDOVERS] += [made[HANDOVERS][0], made[HANDOVERS][0] | {"end_time_sec": "500.0"}]
    whole = made | {"routes.csv": [*made["routes.csv"], made["routes.csv"][0] | {"route_id": STRANGER}]}
    cli = Cli(shutil.copytree(_frozen_home, root / "home"))
    said = cli("adopt", write(root / "paper_v2", whole))
    return SimpleNamespace(cli=cli, said=said, made=made, folder=root / "paper_v2")


@pytest.fixture
def adopted(_adoption, tmp_path):
    return Cli(shutil.copytree(_adoption.cli.path, tmp_path / "adopted"))


def test_the_viewer_and_the_report_show_their_events(_adoption, adopted):
    route_id, folder = adopted.route_ids(device(0))[0], VersionFolder(adopted.home.versions / "paper_v2")
    ours = VersionFolder(adopted.home.versions / "v1").scan("events", [route_id]).collect()
    shown = events_of(in_folder(folder, route_id))
    assert (shown[0, "time_s"], len(shown)) == (2.0, len(ours) + 1)
    takeovers = sum(int(row[2].text) for row in labels_section(folder).parts[0].blocks[0].rows)
    assert takeovers == len(_adoption.made["takeover_events_or.csv"])


def test_the_version_keeps_their_windows_and_splits(_adoption):
    cli = _adoption.cli
    bench = Benchmark(cli.home.versions / "paper_v2")
    ids = {their_id(number, route): cli.route_ids(device(number))[route] for number in range(6) for route in range(2)}
    windows = bench.windows("handover", part=None)
    theirs = {
        (ids[row["route_id"]], float(row["end_time_sec"]), row["label"]) for row in _adoption.made[HANDOVERS][:-2]
    }
    assert sorted(windows.select("route_id", "end_s", "label").rows()) == sorted(theirs)
    for part, numbers in PARTS.items():
        wanted = {ids[their_id(number, route)] for number in numbers for route in range(2)}
        assert set(windows.filter(part=part)["route_id"]) == wanted
    first = windows.filter(route_id=ids[their_id(0, 0)], label=1).row(0, named=True)
    assert (first["event_s"], first["subtype"]) == (changes(0, 0)[0], "both")
    assert bench.signals(windows).shape == (len(windows), 250, 51)
    assert bench.statistics(windows)["vEgo_mean"].null_count() == 0
    assert set(bench.windows("action", part=None)["label"]) == {"Stopped"}
    assert len(bench.windows("takeover", sampling="continuous")) and len(bench.windows("takeover", horizon=5))


def test_it_reports_what_differs_and_what_is_left_out(_adoption):
    said, version = _adoption.said, _adoption.cli.home.versions / "paper_v2"
    assert f"left out {STRANGER}: no ingested bundle" in said.err
    for line in ("12 of their 13 routes", "listed twice: 1.", "past the recording: 1.", "_h5.csv"):
        assert line in said.out and line in (version / "CHANGELOG.md").read_text()
    differences = pl.read_csv(version / "runs" / "adoption" / "differences.csv")
    only_theirs = differences.filter(pl.col("what").str.starts_with("events"), pl.col("baton").is_null())
    assert only_theirs.select("what", "time_s").rows() == [("events: takeover", 2.0)]
    assert differences.filter(pl.col("what").str.contains("h = 3")).is_empty()
    assert len(differences.filter(what="windows: action", authors="Stopped")) == 24
    assert not files_holding(_adoption.cli.path / "dagster", device(0), device(9), str(_adoption.folder))


def test_a_round_trip_gives_back_the_same_bytes(_adoption, adopted, tmp_path):
    adopted("export", "paper_v2", "--out", tmp_path / "back", "--real-names")
    for file in write(tmp_path / "theirs", _adoption.made).iterdir():
        assert (tmp_path / "back" / file.name).read_bytes() == file.read_bytes(), file.name
    adopted("export", "paper_v2", "--out", tmp_path / "shared")
    assert not files_holding(tmp_path / "shared", "abcdef00", "aaaaaaaaaa", "anns-branch")
    assert pl.read_csv(tmp_path / "shared" / HANDOVERS)["sample_id"][0] == "T_0000900"


def test_ids_that_hold_a_device_block_an_export_under_pseudonyms(adopted, tmp_path):
    file = next(adopted.path.glob("routes/*/*/adopted/paper_v2/published.parquet"))
    pl.read_parquet(file).with_columns(event_id=pl.format("{}_1", "driver_id")).write_parquet(file)
    assert "event_id holds an identifier" in adopted("export", "paper_v2", "--out", tmp_path / "out", code=1).err
    assert not (tmp_path / "out").exists()


def test_tables_on_unix_time_follow_their_bundles_and_keep_the_date_in_the_home(baton, tmp_path):
    start_s, made = 1_700_000_000.25, tables()
    for number in (0, 3, 5):
        streams = {
            name: rows.with_columns(pl.col("time_s") + start_s) for name, rows in drive(1000 * number, 120).items()
        }
        write_bundle(tmp_path / "fleet", device(number), route_name(0), streams, CARS[number % 4])
    for row in (row for name, rows in made.items() if name.endswith(".csv") for row in rows):
        row.update({name: f"{float(row[name]) + start_s:.3f}" for name in TIMES if row.get(name)})
    baton("ingest", tmp_path / "fleet", "--consent", "a form")
    assert "reach past the recording" not in baton("adopt", write(tmp_path / "unix", made)).out
    (route_id,) = baton.route_ids(device(0))
    events = VersionFolder(baton.home.versions / "unix").scan("events", [route_id]).collect()
    assert events["time_s"].to_list() == pytest.approx(changes(0, 0), abs=1e-6)

    baton("export", "unix", "--out", tmp_path / "shared", "--signals")
    assert not files_holding(tmp_path / "shared", ",17000000", "\n17000000")
    first = pl.read_csv(tmp_path / "shared/activation_events_or.csv")["event_time_sec"][0]
    assert first == pytest.approx(changes(0, 0)[0], abs=1e-6)
    # Beside the original bundles, the tables that Baton made must be on their clock too.
    baton("export", "unix", "--out", tmp_path / "own", "--real-names")
    for name in (HANDOVERS, "task2_activation_samples_h5.csv"):
        assert pl.read_csv(tmp_path / "own" / name)["end_time_sec"].is_between(start_s, start_s + 120).all()


def test_it_is_released_and_withdrawn_like_any_version(_adoption, adopted, tmp_path):
    gone = adopted.route_ids(device(0))
    release(adopted.home, "paper_v2", Request())
    withdraw_routes(adopted.home, gone)
    assert len(Benchmark(adopted.home.versions / "paper_v2").routes) == 10
    stored = pl.read_parquet(list(adopted.path.glob("routes/*/*/adopted/*/published.parquet")))
    assert stored["route_id"].n_unique() == 10 and device(0) not in stored.write_csv()
    assert not files_holding(adopted.home.versions, *gone)
    said = adopted("adopt", _adoption.folder).out
    assert "10 are left" in said and "12 of their" not in said
    adopted("export", "paper_v2", "--out", tmp_path / "after", "--real-names")
    assert files_holding(tmp_path / "after", device(1)) and not files_holding(tmp_path / "after", device(0))


def test_a_patch_corrects_their_labels_and_a_later_version_has_batons(adopted):
    corrected, kept = adopted.route_ids(device(0))[:2]
    adopted(
        "erratum",
        "paper_v2",
        "--route",
        corrected,
        "--remove-event",
        "handover",
        changes(0, 0)[2],
        "--reason",
        "a blip",
    )
    adopted("freeze", "v2")
    first, theirs, patch, later = (
        VersionFolder(adopted.home.versions / name) for name in ("v1", "paper_v2", "paper_v2-patch1", "v2")
    )
    windows = [version.file("transition_windows", kept).read_bytes() for version in (theirs, patch, later, first)]
    assert windows[0] == windows[1] != windows[2] == windows[3]
    events = pl.read_parquet(patch.file("events", corrected))["time_s"].to_list()
    assert events == [2.0, *changes(0, 0)[:2], *changes(0, 0)[3:]]
    assert changes(0, 0)[2] not in pl.read_parquet(patch.file("transition_windows", corrected))["event_s"]
    assert patch.splits().equals(theirs.splits())


def test_tables_that_fail_the_audit_leave_nothing(frozen, tmp_path):
    (strict := tmp_path / "strict.toml").write_text("[audit]\nmin_events = 1\nmax_feature_auroc = 0.5")
    refusal = frozen("adopt", write(tmp_path / "leaky", tables()), "--recipe", strict, code=1).err
    assert "probe_single_feature" in refusal
    assert not (frozen.home.versions / "leaky").exists()
    assert not list(frozen.path.glob("routes/*/*/adopted/*"))
    assert frozen.home.ledger.column("SELECT name FROM versions") == ["v1"]


def test_a_published_name_is_not_reused_and_nothing_is_adopted_without_bundles(adopted, baton, tmp_path):
    folder = write(tmp_path / "other", tables())
    for name in ("v1", "paper_v2"):
        assert "never changes" in adopted("adopt", folder, "--name", name, code=2).err
    assert "none of the 12 routes" in baton("adopt", folder, code=1).err
    assert "does not hold the authors' tables" in baton("adopt", tmp_path, code=2).err


def test_tables_that_were_adopted_when_recipes_had_fewer_settings_are_known_again(_adoption, adopted):
    older = Recipe().model_dump_json(exclude={"channels": True, "events": {"flags"}})
    with closing(sqlite3.connect(adopted.path / "ledger.db")) as ledger, ledger:
        ledger.execute("UPDATE versions SET recipe = ? WHERE name = 'paper_v2'", [older])
    digest = adopting._digest(read_published(_adoption.folder, Recipe()), older)
    for file in adopted.path.glob("routes/*/*/adopted/paper_v2/adoption.json"):
        file.write_text(json.dumps(json.loads(file.read_text()) | {"digest": digest}))
    home, other = Home.open(adopted.path), Recipe(events={"flags": ["cc_latActive"]})
    assert adopting.plan_adoption(home, _adoption.folder, None, None) == adopting.Planned("paper_v2")
    with pytest.raises(BatonError, match="never changes"):
        adopting.plan_adoption(home, _adoption.folder, "paper_v2", other)


def test_tables_as_a_spreadsheet_saves_them(tmp_path):
    made = tables()
    clean = read_published(write(tmp_path / "clean", made), Recipe())
    for row in made[HANDOVERS]:
        row.update({name: str(row[name]).replace(".", ",") for name in row if name.endswith(("_time_sec", "_time"))})
    folder = write(tmp_path / "saved", made, delimiter=";", lineterminator="\r\n")
    text = (folder / HANDOVERS).read_text().replace("end_time_sec", "End Time Sec")
    (folder / HANDOVERS).write_text(f"Samples\n\n{text};;;\n", encoding="utf-8-sig")
    times = pl.col("^.*_(sec|time)$").cast(pl.Float64)
    for name, rows in read_published(folder, Recipe()).items():
        assert rows.with_columns(times).equals(clean[name].with_columns(times))


@pytest.mark.parametrize(
    ("file", "change", "said"),
    [
        (HANDOVERS, {"label": "2"}, "label '2' in data row 2 is neither 0 nor 1"),
        (HANDOVERS, {"end_time_sec": ""}, "end_time_sec in data row 2 is empty"),
        (HANDOVERS, {"end_time_sec": "inf"}, "is no time"),
        (HANDOVERS, {"end_time_sec": "soon"}, "is not a number"),
        (HANDOVERS, {"route_id": STRANGER}, "is not in routes.csv"),
        ("action_labels.csv", {"action_label": "Flying"}, "is not one of Stopped"),
        ("routes.csv", {"route_id": their_id(0, 0)}, "is listed twice"),
        ("split_cross_driver.json", {"val_routes": None}, "lists of text"),
    ],
)
def test_a_bad_table_is_named(tmp_path, file, change, said):
    made = tables()
    (made[file] if file.endswith(".json") else made[file][1]).update(change)
    with pytest.raises(BatonError, match=f"{file}.*{said}"):
        read_published(write(tmp_path / "bad", made), Recipe())


def test_tables_that_do_not_match_their_checksums_are_refused(tmp_path):
    folder = write(tmp_path / "tables", tables())
    (folder / "CHECKSUMS.sha256").write_text(f"{'0' * 64}  routes.csv\n{'0' * 64}  absent.csv\n")
    with pytest.raises(BatonError, match=r"does not match routes\.csv;"):
        read_published(folder, Recipe())


def test_which_bundle_an_id_stands_for(baton):
    names = [
        "a/route_0-9",
        "a/route_10-19",
        "b/ACM_MM/route_1",
        "c/ACM_MM/route_1",
        "c/ACM_MM/route_2",
        "d",
        "e/route_0-9",
    ]
    own, numbered = {"device_id": "dev"}, {"label": "driver_7", "delivery": "/x"}
    routes = [*(("bundle", own, name) for name in names), ("bundle", numbered, "route_3"), ("log", own, "f")]
    files = [SourceFile(path=f"/x/{k}", role="vehicle_dynamics", size=0, mtime_ns=0) for k in range(len(routes))]
    sources = [
        Source(format=form, name=name, path="/x", files=(file,), **who)
        for (form, who, name), file in zip(routes, files, strict=True)
    ]
    ids = register(baton.home, sources).route_ids
    found = {"CAR/dev/a/route_10-19": 1, "CAR/DEV/b/route_0-4": 2, "driver_7/route_3": 7}
    missed = [
        "CAR/dev/c/route_0-4",
        "CAR/dev/d/route_0-4",
        "CAR/dev/d/route_5-9",
        "CAR/dev/e/route_10-19",
        "CAR/dev/f/route_0-1",
    ]
    joined = join_routes(baton.home, [*found, *missed], {})
    assert joined.routes == {their: ids[place] for their, place in found.items()}
    assert sorted(joined.missed) == missed
