"""A release as someone uses it who has no Baton."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from baton_assets.home.folder import Home
from baton_assets.privacy.forbidden import Forbidden
from baton_assets.privacy.scan import scan
from baton_assets.release.publishing import release
from baton_assets.release.request import Request
from baton_assets.support.verification import seal, verify
from baton_models import Benchmark
from baton_models.support.files import write_table
from tests.drives import device
from tests.homes import Cli, files_holding, unpack_stored

datasets = pytest.importorskip("datasets")
pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _offline(monkeypatch, tmp_path):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)


def test_the_cards_examples_give_what_the_loader_gives(_corpus, _public, monkeypatch):
    monkeypatch.chdir(_public)
    examples = re.findall(r"```python\n(.*?)```", Path("README.md").read_text(), re.DOTALL)
    with_datasets, with_pandas, with_duckdb = made = {}, {}, {}
    for code, names in zip(examples[:3], made, strict=True):
        exec(code, names)
    bench = Benchmark(_corpus.home.versions / "v1")
    train, test = bench.windows("takeover", "train"), bench.windows("takeover")
    assert pl.from_pandas(with_datasets["inputs"]).equals(bench.statistics(train).drop("window_id"))
    assert with_datasets["labels"].tolist() == train["label"].to_list()
    np.testing.assert_array_equal(with_pandas["signals"].to_numpy(np.float32), bench.signals(test[:1])[0])
    joined = with_duckdb["joined"].set_index("window_id").loc[test["window_id"].to_list()]
    np.testing.assert_array_equal(np.stack(joined["values"]), bench.sequences("video_road", test)[:][:, -1])


@pytest.mark.parametrize("task", ["handover", "anticipation", "action"])
def test_a_task_has_its_parts_and_its_allowed_inputs_alone(_public, task):
    bench, parts = Benchmark(_public), datasets.load_dataset(str(_public), task)
    assert list(parts) == ["train", "validation", "test"]
    windows = bench.windows(task, "val")
    expected = windows.select("window_id", "route_id", "end_s", "label").join(bench.statistics(windows), on="window_id")
    assert parts["validation"].to_polars().equals(expected.sort("route_id", "end_s"))


def test_every_table_joins_on_its_route_and_time(_public):
    for table in ("grid", "events", "actions", "stretches", "forecast", "statistics", "features/video_road.tiny"):
        rows = pd.read_parquet(_public / table)
        assert {"route_id", {"stretches": "start_s", "statistics": "end_s"}.get(table, "time_s")} <= set(rows)
    for table in ("grid", "video_road.tiny"):
        assert len(set(datasets.load_dataset(str(_public), table, split="full").unique("route_id"))) == 8
    statistics = set(pd.read_parquet(_public / "statistics"))
    assert "aEgo_mean" in statistics and not statistics & {"cc_latActive_last", "brakePressed_max"}


def test_the_scan_reads_the_task_tables(_corpus, public):
    file = next(public.glob("tasks/takeover/test/*"))
    write_table(file, pl.read_parquet(file).with_columns(cc_latActive_last=1.0))
    assert scan(public, Forbidden.of(_corpus.home, "public")) == [
        f"{file.relative_to(public)}: columns that are not the declared ones (cc_latActive_last)"
    ]


def test_a_recipes_channels_reach_the_baselines_and_the_release_unless_they_are_private(corpus, tmp_path):
    (recipe := tmp_path / "recipe.toml").write_text(
        '[channels.headway]\nsql = "leadOne_dRel / nullif(vEgo, 0)"\n'
        '[channels.secret]\nsql = "vEgo + 1234"\nprivate = true\n'
        '[channels.derived]\nsql = "secret * 2"\n'
    )
    corpus("freeze", "v2", "--recipe", recipe)
    corpus("train", "v2", "--model", "lr", "--task", "takeover", "--quick")
    version, done = Benchmark(corpus.home.versions / "v2"), release(corpus.home, "v2", Request())
    released, windows = Benchmark(done.path), version.windows("takeover")
    assert sorted(version.channels("takeover")[51:]) == ["derived", "headway", "secret"]
    assert released.channels("takeover")[51:] == ["headway"] and done.private_channels == ["secret", "derived"]
    statistics = released.statistics(windows)
    assert statistics.equals(version.statistics(windows)[statistics.columns])
    assert "headway_mean" in pd.read_parquet(done.path / "tasks/takeover/test")
    columns = {name for file in done.path.rglob("*.parquet") for name in pl.read_parquet_schema(file)}
    assert not any(name.startswith(("secret", "derived")) for name in columns)
    assert not files_holding(done.path, "+ 1234") and not (done.path / "results.csv").exists()
    assert released.evaluate(windows, statistics["headway_mean"]).about["own_recipe"] == "channels.headway"
    assert "departs from that protocol in channels.headway" in (done.path / "README.md").read_text()

    recipe.write_text('[channels.typo]\ncan = ["NO.SUCH"]\ngroups = []')
    assert "no route has a value for this channel" in corpus("freeze", "v3", "--recipe", recipe, code=1).err


def test_a_version_of_format_1_is_released_in_todays_form_and_by_todays_rules(tmp_path):
    unpack_stored(1, tmp_path)
    stored = Cli(tmp_path / "home")
    version = stored.home.versions / "v1"
    routes = pl.read_parquet(version / "routes.parquet")
    write_table(
        version / "routes.parquet",
        routes.with_columns(vehicle_model=pl.lit("ANNS_DRIVES"), software=pl.lit("0.9.4-anns")),
    )
    seal(version)
    out = release(Home.open(stored.path), "v1", Request()).path
    assert not files_holding(out, "ANNS", "anns") and not verify(out).faults
    assert set(Benchmark(out).routes.select("vehicle_model", "software").rows()) == {(None, "0.9.4")}
    assert len(datasets.load_dataset(str(out), "handover", split="all")) == len(
        Benchmark(version).windows("handover", None)
    )

    # The release of format 1 still follows a withdrawal, and still says what it holds.
    stored("withdraw", device(2), "--yes")
    stored("verify", tmp_path / "release", "--notice", stored.path / "withdrawal_notice.json", "--purge")
    assert "| trigger |" not in (tmp_path / "release/DICTIONARY.md").read_text()
    assert len(Benchmark(tmp_path / "release").routes) == len(Benchmark(out).routes) == len(routes) - 1


def test_a_release_in_the_home_can_be_made_again(corpus):
    out = release(corpus.home, "v1", Request()).path
    (out / "runs/mine").mkdir(parents=True)
    assert release(corpus.home, "v1", Request(creators=("Ada Lovelace",))).path == out
    assert "Ada Lovelace" in (out / "LICENSE").read_text() and (out / "runs/mine").exists()
    assert [path.name for path in out.parent.iterdir()] == [out.name] and not verify(out).faults
