"""Adopting a replica of the authors' dataset, which has each oddity of the real one."""

import json
import shutil
from types import SimpleNamespace

import polars as pl
import pytest

from baton_assets.authors.reading import is_benchmark_v2, read_published
from baton_assets.home.versions import read_plan
from baton_assets.protocol import authors_layout
from baton_assets.protocol.audit.findings import read_findings
from baton_assets.recordings.simulator.replica import CORPUS, SEPARATE, TABLES
from baton_assets.recordings.simulator.replica_labels import BUFFERS_S
from baton_assets.versions.adopted import adopted_routes, published_rows
from baton_assets.versions.building import Stage, build
from baton_assets.versions.planning import plan_version
from baton_assets.withdrawal.export_folder import erase_from_export
from baton_models import Benchmark
from baton_models.schema.recipe import Recipe
from baton_models.support.errors import BatonError
from baton_models.support.files import sha256
from tests.homes import Cli, files_holding

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def adopted(replica, _blank_home, tmp_path_factory):
    (folder, bundles), root = replica, tmp_path_factory.mktemp("oddities")
    tables = shutil.copytree(folder / TABLES, root / "benchmark_v2")
    shutil.copytree(folder / SEPARATE, tables, dirs_exist_ok=True)
    cli = Cli(shutil.copytree(_blank_home, root / "home"))
    cli("ingest", folder / CORPUS, "--consent", "simulated")
    said = cli("adopt", tables)
    listed = published_rows(adopted_routes(cli.home, read_plan(cli.home, "benchmark_v2")), "routes.csv")
    return SimpleNamespace(
        cli=cli,
        said=said,
        tables=tables,
        bundles=[bundle for bundle in bundles if bundle.labelled_s],
        ids=dict(listed["route_id", "pseudonym"].rows()),
        bench=Benchmark(cli.path / "versions/benchmark_v2"),
    )


def test_every_listed_drive_is_adopted_once_however_short_and_whatever_its_names(adopted):
    *once, shorter = (bundle.their_id for bundle in adopted.bundles)
    assert set(adopted.ids) == set(once)
    assert f"left out {shorter}: a copy of " in adopted.said.err
    routes = adopted.bench.routes
    assert routes["duration_s"].min() < 1 and routes["vehicle_model"].has_nulls()
    assert routes["contributor_id"].n_unique() == len({one.split("/")[1] for one in once})


def test_all_four_splits_are_theirs_and_the_one_that_leaks_is_marked(adopted):
    splits = adopted.bench.folder.splits()
    for scheme in ("cross_driver", "cross_vehicle", "random", "within_driver"):
        lists = json.loads(
            (adopted.tables / f"split_{scheme.replace('within_driver', 'within_device_temporal')}.json").read_text()
        )
        theirs = {
            (adopted.ids[one], part)
            for part in ("train", "val", "test")
            for one in lists[f"{part}_routes"]
            if one in adopted.ids
        }
        assert set(splits.filter(scheme=scheme)["route_id", "part"].rows()) == theirs
    assert adopted.bench.info.leaking_schemes == {"cross_vehicle": "as published, it has 3 vehicle models on two sides"}
    assert "cross_vehicle leaks" in adopted.said.out and not adopted.bench.info.unusable_schemes
    assert "with a leak: cross_vehicle" in "".join(one.summary for one in read_findings(adopted.bench.folder.path))


def test_a_later_version_leaves_the_leak_behind(adopted, tmp_path):
    home = Cli(shutil.copytree(adopted.cli.path, tmp_path / "home")).home
    plan_version(home, "v2")
    info = build(home, "v2", Stage.SPLITS).info()
    assert not info.leaking_schemes and len(info.left_out["cross_vehicle"]) > 3


@pytest.mark.parametrize("ending", BUFFERS_S)
def test_each_buffer_has_their_windows(adopted, ending):
    theirs = pl.read_csv(adopted.tables / f"task3_takeover_samples_h3_antsafe{ending}.csv").filter(label=1)
    theirs = {(adopted.ids.get(one), end_s) for one, end_s in theirs["route_id", "end_time_sec"].rows()}
    usable = set(adopted.bench.windows("takeover", part=None)["route_id", "end_s"].rows())
    ours = adopted.bench.windows("anticipation", part=None, buffer=BUFFERS_S[ending]).filter(label=1)
    assert set(ours["route_id", "end_s"].rows()) == theirs & usable != set()


def test_a_shifted_clock_shows_on_its_route_alone(adopted):
    (late,) = (bundle for bundle in adopted.bundles if bundle.late_s)
    routes = pl.read_csv(adopted.bench.folder.runs / "adoption/routes.csv")
    assert routes.filter(pl.col("shift_s") != 0)["route_id", "shift_s"].rows() == [(adopted.ids[late.their_id], 1.5)]
    assert adopted.ids[late.their_id] in adopted.said.out and "reach past the recording" in adopted.said.out


def test_an_export_has_their_other_files_and_a_withdrawal_reaches_them(adopted, tmp_path):
    adopted.cli("export", "benchmark_v2", "--out", tmp_path / "out")
    assert {authors_layout.TEMPORAL_SPLIT, *authors_layout.BUFFERED} < {file.name for file in tmp_path.glob("out/*")}
    gone = adopted.bench.windows("anticipation", part=None)["route_id"][0]
    erase_from_export(tmp_path / "out", authors_layout.read_record(tmp_path / "out"), [gone], None)
    assert not files_holding(tmp_path / "out", gone)


def test_a_clone_without_git_lfs_says_so(replica, tmp_path):
    tables = shutil.copytree(replica[0] / TABLES, tmp_path / "tables")
    (tables / "routes.csv").write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n")
    with pytest.raises(BatonError, match=r"routes\.csv: .* `git lfs pull`"):
        read_published(tables, Recipe())


def test_only_the_papers_very_tables_are_known_as_benchmark_v2(adopted, monkeypatch):
    assert adopted.bench.info.known_as is None and not is_benchmark_v2(adopted.tables)
    for name in authors_layout.BENCHMARK_V2:
        monkeypatch.setitem(authors_layout.BENCHMARK_V2, name, sha256(adopted.tables / name))
    assert is_benchmark_v2(adopted.tables)
