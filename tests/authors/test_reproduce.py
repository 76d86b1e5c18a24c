"""`baton reproduce` on the replica, served by a stand-in for Hugging Face."""

from dataclasses import replace

import huggingface_hub
import polars as pl
import pytest

from baton_assets.authors.reproducing import Reproduction, plan_reproduction
from baton_assets.home.routes import all_routes
from baton_assets.recordings.simulator.replica import CORPUS, SAMPLE, TABLES
from baton_models import Benchmark
from baton_models.studies.catalogue import STUDIES
from tests.homes import files_holding
from tests.hub import serve_hub

pytestmark = pytest.mark.slow

FULL, OPEN = "hf://datasets/someone/corpus", "hf://datasets/someone/sample"


@pytest.fixture
def hub(replica, tmp_path, monkeypatch):
    folder = replica[0]
    with serve_hub({"someone/corpus": folder / CORPUS, "someone/sample": folder / SAMPLE}, "hf_test") as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_TOKEN", "hf_test")
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        yield server


@pytest.fixture
def few_rows(monkeypatch):
    """Two studies, with a few rows each. The studies' own tests fit every model."""
    kept = {"main": ("base_rate", "xgboost"), "schemes": ("base_rate",)}
    monkeypatch.setattr("baton_assets.cli.commands.paper.STUDIES", kept)
    for name, models in kept.items():
        rows = tuple(row for row in STUDIES[name].rows if row.choices.get("model") in models)
        monkeypatch.setitem(STUDIES, name, replace(STUDIES[name], rows=rows, columns=STUDIES[name].columns[1:2]))


def test_the_plan_fetches_and_writes_nothing(baton, hub, replica, tmp_path):
    whole, signals = (
        baton("reproduce", FULL, "--tables", replica[0] / TABLES, "--plan", *more).out
        for more in ([], ["--signals-only"])
    )
    listed = [replica[0] / CORPUS / one.their_id for one in replica[1] if one.labelled_s]
    files = [file for folder in listed for file in folder.iterdir()]
    assert f"{len(files) + 1} files" in whole and f"{len(files)} files" in signals
    assert f"{sum(one.labelled_s for one in replica[1]) / 3600:.1f} hours of driving" in whole
    assert hub.fetched == [] == all_routes(baton.home) and not (tmp_path / "cache").exists()


def test_the_replica_goes_through_after_a_broken_download(baton, hub, replica, tmp_path, few_rows):
    call = ("reproduce", FULL, "--tables", replica[0] / TABLES, "--consent", "simulated", "--out", tmp_path / "out")
    hub.most_files = 20
    assert "Run it again: what has arrived is kept" in baton(*call, "--quick", "--signals-only", code=1).err
    hub.most_files = float("inf")
    said = baton(*call, "--quick", "--signals-only")

    assert len(hub.fetched) == len(set(hub.fetched)) and not [name for name in hub.fetched if name.endswith(".mp4")]
    assert not [one for one in replica[1] if not one.labelled_s and one.their_id in "".join(hub.fetched)]
    assert said.out.startswith(STUDIES["main"].title) and "simulated" in said.out
    values = pl.read_csv(tmp_path / "out/paper.csv")
    assert values.filter(table="main", row="xgboost", metric="auprc")["value"].is_between(0, 1).all()
    assert values["published"].is_null().all() and (tmp_path / "out/figure-scores-takeover.pdf").exists()
    by_light = dict(values.filter(table="Table 7", column="hours").select("row", "value").rows())
    assert by_light["day"] > 0 and by_light["night"] > 0
    bench = Benchmark(baton.path / "versions/benchmark_v2")
    assert bench.features() == ["video_cabin.vjepa2-vitl-paper", "video_road.vjepa2-vitl-paper"]
    assert not files_holding(
        baton.path / "dagster", replica[1][0].route.driver.device, "Ada_Example", str(tmp_path / "cache")
    )

    fetched = len(hub.fetched)
    again = baton(*call, "--quick", "--signals-only")
    assert again.out == said.out and "Fitting" not in again.err and len(hub.fetched) == fetched


def test_the_sample_needs_no_tables(baton, hub, replica, tmp_path, few_rows):
    other = replica[0] / CORPUS / replica[1][-1].their_id
    baton("ingest", other, "--consent", "simulated")
    assert "9 held" in baton("ingest", OPEN).out
    baton("reproduce", OPEN, "--consent", "simulated", "--out", tmp_path / "out", "--quick")
    routes = Benchmark(baton.path / "versions/reproduced").routes
    assert len(routes) == routes["contributor_id"].n_unique() == 9
    fewer = routes["route_id"].to_list()[1:]
    assert plan_reproduction(baton.home, Reproduction(OPEN, "simulated"), fewer).name == "reproduced-2"


@pytest.mark.parametrize(
    ("address", "token", "code", "cause"),
    [
        (FULL, "hf_other", 1, "is gated: ask for access"),
        ("hf://datasets/someone/else", "hf_test", 1, "there is no dataset someone/else"),
        ("hf://someone/corpus", "hf_test", 2, "is not of the form"),
    ],
)
def test_a_dataset_that_can_not_be_had(baton, hub, monkeypatch, address, token, code, cause):
    monkeypatch.setenv("HF_TOKEN", token)
    assert cause in baton("ingest", address, code=code).err


def test_the_sample_is_not_what_the_tables_list(baton, hub, replica):
    assert "leave out --tables" in baton("reproduce", OPEN, "--tables", replica[0] / TABLES, "--plan", code=2).err
