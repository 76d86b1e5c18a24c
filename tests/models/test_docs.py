"""The researcher's pages run as they are written, on a smaller fleet than the demo's."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import polars as pl
import pytest

from baton_models.metrics.measure import measure
from baton_models.runs import RunSpec, train
from benchmarks.shortcut import shows_transition
from tests.drives import CARS, device, drive, route_name, write_bundle
from tests.homes import Cli
from tests.models.literal import random_scored

pytestmark = pytest.mark.slow

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


@pytest.fixture
def demo(built, tmp_path, monkeypatch):
    version = shutil.copytree(built, tmp_path / "baton-demo" / "versions" / "benchmark_v2")
    train(version, RunSpec(model="xgboost", task="takeover", quick=True))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])


def test_the_guide_takes_an_idea_to_a_row_in_latex(_frozen_home, tmp_path, monkeypatch):
    baton = Cli(shutil.copytree(_frozen_home, tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    Path("headway.toml").write_text(*blocks("researcher.md", "toml"))
    commands = "".join(blocks("researcher.md", "sh")[1:]).replace("benchmark_v2", "v1").splitlines()
    *_, latex, errors = (baton(*shlex.split(command)[1:]).out for command in commands)
    (shown,) = blocks("researcher.md", "latex")
    for line in shown.replace(r"benchmark\_v2", "v1").splitlines():
        assert re.sub(r"[+-]?\d\.\d+", "N", line) in re.sub(r"[+-]?\d\.\d+", "N", latex)
    assert "channels.headway" in latex and "6 contributors" in latex and "baton show headway" in errors
    assert len((DOCS / "researcher.md").read_text().splitlines()) <= 90


def test_the_loaders_page_runs(demo):
    pytest.importorskip("torch")
    names = {}
    exec("\n".join(blocks("loader.md", "python")), names)
    assert names["result"]["f1"] > 0 and names["result"]["auroc"] > 0.55
    assert names["pooled"]["contributors"] == 20 and names["pooled"]["f1"] > 0.5
    for command in blocks("loader.md", "sh")[0].splitlines():
        out = Cli(Path("no home"))(*shlex.split(command)[1:]).out
        assert re.search(rf"^auprc +{names['result']['auprc']:.4f}", out, re.MULTILINE)


def test_the_pages_on_own_models_and_analysis_run(demo):
    (plug_in, use), names = blocks("own-models.md", "python"), {}
    Path("mine.py").write_text(plug_in)
    exec(use, names)
    stored = names["metrics"].filter(metric="auroc", part="test", sampling="sampled", seed=42)["value"].item()
    assert names["bench"].evaluate(names["bench"].windows("takeover"), names["again"])["auroc"] == stored > 0.7
    write_bundle(Path("my-drive"), device(0), route_name(0), drive(0, seconds=60), CARS[0])
    exec("\n".join(blocks("analysis.md", "python")), names)
    assert len(names["result"].table) and names["signals"]["events"].max() and names["scores"]["mean"].arg_max() > 10


def test_every_transition_metric_is_documented():
    page = (DOCS / "metrics.md").read_text()
    for name in measure(random_scored(0, seconds=100)):
        name = re.sub(r"_at_\d+_per_h", "_at_B_per_h", re.sub("lateral|longitudinal|both", "SUBTYPE", name))
        spellings = (name, name.removesuffix("_val"), name.removeprefix("contributor_auprc"))
        assert any(f"`{spelling}`" in page for spelling in spellings), name


def test_a_window_shows_a_transition_when_its_flags_change(bench):
    windows = bench.windows("takeover", sampling="continuous").reverse()
    engaged = bench.signals(windows.with_columns(task=pl.lit("action")))[
        :, :, bench.channels("action").index("cc_latActive")
    ]
    assert shows_transition(bench, windows).to_list() == (engaged.min(axis=1) < engaged.max(axis=1)).tolist()
    assert shows_transition(bench, windows).any()
