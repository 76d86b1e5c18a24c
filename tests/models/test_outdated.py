"""A stored run is used only while its features are those that it read, and is fitted anew once its code changes."""

import hashlib
import importlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import baton_models
from baton_assets.cli.results import print_results
from baton_models import Benchmark
from baton_models.runs import RunSpec, load_model, score, scored_seeds, stored_specs, train
from baton_models.store.feature_tables import to_frame
from baton_models.support.checksums import CHECKSUMS, write_checksums
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import sha256, write_table
from baton_models.training.code_digest import code_digest
from baton_models.training.run_folder import RunFolder, current_specs, drop_outdated_scores
from tests.homes import Cli, files_holding

ROAD = RunSpec(model="baton_plus", task="takeover", quick=True, streams=[], options={"features": "road"})
PRIOR = RunSpec(model="base_rate", task="takeover", quick=True)


def write_road(version, routes, seed, listed=True):
    place, time_s = version / "features" / "road", np.arange(150.0)
    for route_id in routes:
        values = np.random.default_rng(seed).random((len(time_s), 14))
        write_table(place / f"{route_id}.parquet", to_frame("road", time_s, values))
    if listed:
        write_checksums(place, {file.name: sha256(file) for file in place.glob("*.parquet")})


def as_first_released(version, spec):
    """run.json as Baton 0.1.0 wrote it: one stamp, and no list of features."""
    run = RunFolder(version, spec)
    record = run.record()
    del record["features"]
    basis = ["1", *record["routes"], "road", sha256(version / "features" / "road" / CHECKSUMS)]
    run.write_record(record | {"stamp": hashlib.sha256("\n".join(basis).encode()).hexdigest()[:16]})


@pytest.mark.parametrize("kind", ["listed", "unlisted", "removed", "first release"])
def test_scores_go_when_their_features_are_replaced(version, bench, capsys, kind):
    routes = bench.routes["route_id"].to_list()
    write_road(version, routes, 0, kind != "unlisted")
    for spec in (ROAD, PRIOR):
        train(version, spec)
        score(version, spec)
        write_table(version / "runs" / "studies" / f"{spec.model}.parquet", pl.DataFrame({"run": [spec.key, None]}))
    if kind == "first release":
        as_first_released(version, ROAD)
    assert current_specs(version) == [PRIOR, ROAD]

    if kind == "removed":
        shutil.rmtree(version / "features")
    else:
        write_road(version, routes[:1], 1, kind != "unlisted")
    for use in (score, load_model, lambda *run: scored_seeds(*run, "sampled")):
        with pytest.raises(BatonError, match="before v1's road changed: train it again"):
            use(version, ROAD)
    print_results(version, [ROAD, PRIOR])
    assert "baton_plus" not in capsys.readouterr().out
    drop_outdated_scores(version)
    assert [file.parent.name for file in version.glob("runs/*/metrics.parquet")] == [PRIOR.key]
    assert [file.stem for file in version.glob("runs/studies/*")] == ["base_rate"]
    assert (current_specs(version), stored_specs(version)) == ([PRIOR], [PRIOR, ROAD])
    if kind == "first release":
        train(version, ROAD)
        assert current_specs(version) == [PRIOR, ROAD]


def test_a_run_stays_usable_when_more_routes_gain_its_feature_and_reads_no_other_variant(version, bench):
    routes = bench.routes["route_id"].to_list()
    write_road(version, routes[1:], 0)
    train(version, ROAD)
    write_road(version, routes[:1], 0)
    model = load_model(version, ROAD)
    (version / "features" / "road").rename(version / "features" / "road.gps")
    with pytest.raises(UsageError, match="no feature 'road'"):
        model.predict(Benchmark(version), bench.windows("takeover"))


def test_an_edit_to_a_baselines_code_changes_its_digest_alone(tmp_path):
    copy = shutil.copytree(Path(baton_models.__file__).parent, tmp_path / "baton_models")
    script = """
import json, pathlib
from baton_models import code_digest

def digests():
    code_digest._digest.cache_clear()
    return [code_digest.code_digest(name) for name in ("base_rate", "openpilot")]

found = [digests()]
for file, line in (("baselines/openpilot.py", "# words"), ("baselines/openpilot.py", "X = 1"), ("grid.py", "X = 1")):
    with pathlib.Path("baton_models", file).open("a") as source:
        print(line, file=source)
    found.append(digests())
print(json.dumps(found))
"""
    printed = subprocess.run([sys.executable, "-c", script], cwd=copy.parent, capture_output=True, check=True).stdout
    before, commented, own, shared = map(np.array, json.loads(printed))
    assert [list(a != b) for a, b in ((before, commented), (before, own), (own, shared))] == [[0, 0], [0, 1], [1, 1]]


def test_a_model_is_fitted_anew_once_an_edit_to_its_helper_is_loaded(version, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "helped.py").write_text(
        "from baton_models import *\nimport helper\n"
        "MINE = Model(lambda job: Fitted({}), lambda _, e: helper.SIGN * e.statistics[:, 0])"
    )

    def auroc():
        spec = RunSpec(model="helped:MINE", task="takeover", quick=True)
        train(version, spec)
        return score(version, spec).filter(metric="auroc")["value"][0]

    (tmp_path / "helper.py").write_text("SIGN = 1")
    first = auroc()
    (tmp_path / "helper.py").write_text("SIGN = -1")
    assert auroc() == first != 0.5
    for name in ("helper", "helped"):
        importlib.reload(sys.modules[name])
    assert auroc() == pytest.approx(1 - first)


def test_a_model_without_a_file_is_new_at_each_definition(monkeypatch):
    notebook, digests = type(sys)("notebook"), []
    monkeypatch.setitem(sys.modules, "notebook", notebook)
    for _ in range(2):
        exec("from baton_models import Model\nMINE = Model(print, print)", vars(notebook))
        digests += [code_digest("notebook:MINE"), code_digest("notebook:MINE")]
    assert digests[0] == digests[1] != digests[2] == digests[3]


def test_dagster_is_not_told_why_a_run_failed(_frozen_home, tmp_path):
    home = Cli(shutil.copytree(_frozen_home, tmp_path / "private place"))
    result = home("train", "v1", "--model", "baton_plus", "--option", "features=pose", "--quick", code=1)
    assert "private place" in result.err and not files_holding(home.path, "private place/versions")
