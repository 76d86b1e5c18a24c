import json
import re
import sys
from pathlib import Path

import polars as pl
import pytest

from baton_models.model_lookup import baseline_names
from baton_models.studies.catalogue import STUDIES
from tests.homes import Cli

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[3] / "docs" / "baselines.md").read_text()


def test_the_page_names_every_model_and_study():
    assert [name for name in baseline_names() if f"`{name}`" not in PAGE] == []
    assert [name for name in STUDIES if f"\n| `{name}` |" not in PAGE] == []


def test_its_outside_network_gets_seeds_curves_and_scores(version, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    Path("my_net.py").write_text(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1])
    result = Cli(tmp_path / "unused")("train", version, "--model", "my_net:MODEL", "--task", "takeover")
    assert "my_net:MODEL" in result.out and "±" in result.out
    (run,) = (version / "runs").iterdir()
    assert set(pl.read_parquet(run / "metrics.parquet")["seed"]) == {42, 123, 7, None}
    curve = json.loads((run / "seed-7" / "fit.json").read_text())["chosen"]["curve"]
    assert curve[-1]["train_loss"] < curve[0]["train_loss"]
