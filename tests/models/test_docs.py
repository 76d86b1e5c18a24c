import re
import shlex
import shutil
import sys
from pathlib import Path

import polars as pl
import pytest

from baton_assets.cli import main
from baton_models.metrics.measure import measure
from baton_models.runs import RunSpec, train
from benchmarks.shortcut import shows_transition
from tests.models.literal import random_scored

DOCS = Path(__file__).parents[2] / "docs"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / "researcher.md").read_text(), re.DOTALL)


def test_the_researchers_page_runs(frozen, tmp_path, monkeypatch, capsys):
    pytest.importorskip("torch")
    version = shutil.copytree(frozen, tmp_path / "baton-demo" / "versions" / "benchmark_v2")
    train(version, RunSpec(model="xgboost", task="takeover", quick=True))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    (own_model, plug_in, use), names = blocks("python"), {}
    exec(own_model, names)
    assert names["result"]["f1"] > 0 and names["result"]["auroc"] > 0.55
    for command in blocks("sh")[0].splitlines():
        capsys.readouterr()
        with pytest.raises(SystemExit, match="0"):
            main(shlex.split(command)[1:])
        assert re.search(rf"^auprc +{names['result']['auprc']:.4f}", capsys.readouterr().out, re.MULTILINE)
    Path("mine.py").write_text(plug_in)
    exec(use, names)
    stored = names["metrics"].filter(metric="auroc", part="test", sampling="sampled", seed=42)["value"].item()
    assert names["bench"].evaluate(names["held_out"], names["again"])["auroc"] == stored > 0.7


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
