"""A stored run is used only while its features are those that it read, and is fitted anew once its code changes."""

import importlib
import shutil
import sys

import numpy as np
import polars as pl
import pytest

from baton_assets.cli.results import print_results
from baton_models import Benchmark
from baton_models.runs import RunSpec, load_model, missing_fits, score, scored_seeds, stored_specs, train
from baton_models.store.feature_tables import to_frame
from baton_models.support.checksums import write_checksums
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import sha256, write_table
from baton_models.training import model_code
from baton_models.training.run_folder import RunFolder, current_specs, drop_outdated_scores
from tests.homes import Cli, files_holding

pytestmark = pytest.mark.slow

ROAD = RunSpec(model="baton_plus", task="takeover", quick=True, streams=[], options={"features": "road"})
PRIOR = RunSpec(model="base_rate", task="takeover", quick=True)


def write_road(version, routes, seed, listed=True):
    place, time_s = version / "features" / "road", np.arange(150.0)
    for route_id in routes:
        values = np.random.default_rng(seed).random((len(time_s), 14))
        write_table(place / f"{route_id}.parquet", to_frame("road", time_s, values))
    if listed:
        write_checksums(place, {file.name: sha256(file) for file in place.glob("*.parquet")})


@pytest.mark.parametrize("kind", ["listed", "unlisted", "removed"])
def test_scores_go_when_their_features_are_replaced(version, bench, capsys, kind):
    routes = bench.routes["route_id"].to_list()
    write_road(version, routes, 0, kind != "unlisted")
    for spec in (ROAD, PRIOR):
        train(version, spec)
        score(version, spec)
        write_table(version / "runs" / "studies" / f"{spec.model}.parquet", pl.DataFrame({"run": [spec.key, None]}))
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


def test_a_run_stays_usable_when_more_routes_gain_its_feature_and_reads_no_other_variant(version, bench):
    routes = bench.routes["route_id"].to_list()
    write_road(version, routes[1:], 0)
    train(version, ROAD)
    write_road(version, routes[:1], 0)
    model = load_model(version, ROAD)
    (version / "features" / "road").rename(version / "features" / "road.gps")
    with pytest.raises(UsageError, match="no feature 'road'"):
        model.predict(Benchmark(version), bench.windows("takeover"))


def test_a_baseline_is_marked_and_fitted_anew_when_its_own_version_rises(version, monkeypatch):
    run = RunFolder(version, PRIOR)
    train(version, PRIOR)
    monkeypatch.setitem(model_code.BASELINE_VERSIONS, "lr", 99)
    assert not run.code_changed() and not missing_fits(version, PRIOR)
    monkeypatch.setitem(model_code.BASELINE_VERSIONS, "base_rate", 99)
    assert run.name == "base_rate (quick, older code)" and missing_fits(version, PRIOR) == [(PRIOR, 42)]
    with pytest.warns(UserWarning, match="has changed since"):
        load_model(version, PRIOR.key)
    train(version, PRIOR)
    assert not run.code_changed()


def test_a_baselines_run_that_names_no_code_is_kept(version):
    run = RunFolder(version, PRIOR)
    train(version, PRIOR)
    fitted, record = run.fitted(42), run.record()
    run.write_seed(42, "of 0.2.0", fitted, {name: run.predictions(42, name) for name in ("sampled", "continuous")})
    run.write_record({name: record[name] for name in record if name != "code"} | {"stamp": "of 0.2.0"})
    train(version, PRIOR)
    assert run.fit_record(42)["stamp"] == "of 0.2.0" and len(score(version, PRIOR)) and not run.code_changed()


def test_only_an_edit_to_what_runs_marks_an_outside_models_run(version, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source = "{}\nfrom baton_models import *\ndef fit(job):\n    {}\n    return Fitted({{}})\n"
    source += "MINE = Model(fit, lambda _, e: {}e.statistics[:, 0])"
    (file := tmp_path / "edited.py").write_text(source.format("", "", ""))
    run = RunFolder(version, RunSpec(model="edited:MINE", task="takeover", quick=True))
    train(version, run.spec)
    del sys.modules["edited"]
    file.write_text(source.format('"""Words."""', '"""More."""  # and more', ""))
    assert not run.code_changed() and not missing_fits(version, run.spec)
    del sys.modules["edited"]
    for edit in ("-", "?"):
        file.write_text(source.format("", "", edit))
        assert run.code_changed() and "edited" not in sys.modules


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
        digests += [model_code.loaded_code("notebook:MINE"), model_code.loaded_code("notebook:MINE")]
    assert digests[0] == digests[1] != digests[2] == digests[3]


def test_dagster_is_not_told_why_a_run_failed(_frozen_home, tmp_path):
    home = Cli(shutil.copytree(_frozen_home, tmp_path / "private place"))
    result = home("train", "v1", "--model", "baton_plus", "--option", "features=pose", "--quick", code=1)
    assert "private place" in result.err and not files_holding(home.path, "private place/versions")
