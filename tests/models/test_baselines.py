import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from baton_assets.cli.results import print_results
from baton_models import Benchmark, Examples, Job
from baton_models.baselines import lr
from baton_models.runs import RunSpec, load_model, score, scored_seeds, train
from baton_models.support.errors import BatonError
from baton_models.support.files import write_table
from baton_models.tables import TABLES
from baton_models.trees import fitting
from tests.models.literal import looped_search

pytestmark = pytest.mark.slow

FORMS = {
    "auprc": {"task": "takeover"},
    "macro_f1": {"task": "action"},
    "macro_ap": {"task": "action", "multilabel": True},
}


def scored_on_test(version, spec, metric):
    train(version, spec)
    return score(version, spec).filter(pl.col("seed").is_null(), part="test", metric=metric).row(0, named=True)


def keep_windows(version, part, keep):
    """Thin one part's windows, as a tiny corpus would."""
    folder = Benchmark(version).folder
    for route in folder.splits().filter(scheme="cross_driver", part=part)["route_id"]:
        write_table(
            folder.file("transition_windows", route), folder.scan("transition_windows", [route]).filter(keep).collect()
        )


@pytest.mark.parametrize("model", ["lr", "xgboost"])
@pytest.mark.parametrize("metric", FORMS)
def test_a_baseline_beats_the_prior_and_predicts_again(version, bench, model, metric):
    streams = ["driver_state"] if metric == "auprc" else ["vehicle_dynamics"]
    spec = RunSpec(model=model, quick=True, streams=streams, **FORMS[metric])
    prior = scored_on_test(version, RunSpec(model="base_rate", quick=True, **FORMS[metric]), metric)
    result = scored_on_test(version, spec, metric)
    assert result["value"] > prior["value"] + 0.1 and result["quick"]
    windows = bench.windows(**spec.window_choice).reverse()
    assert bench.evaluate(windows, load_model(version, spec).predict(bench, windows))[metric] == result["value"]
    assert {file.suffix for file in (version / "runs").rglob("*.*")} <= {".json", ".parquet", ".npy", ".ubj"}


def test_the_prior_is_the_training_share(version, bench):
    spec = RunSpec(model="base_rate", task="handover")
    assert scored_on_test(version, spec, "auprc")["value"] == pytest.approx(bench.windows("handover")["label"].mean())
    scores = load_model(version, spec, seed=7).predict(bench, bench.windows("handover"))
    assert set(scores) == {bench.windows("handover", "train")["label"].mean()}


@pytest.mark.parametrize("actions", [None, ("Cruising", "Braking"), ("Stopped", "Braking", "Accelerating", "Cruising")])
def test_lr_matches_a_scikit_learn_pipeline(bench, actions):
    spec = RunSpec(model="lr", task="action" if actions else "takeover", streams=["radar"])
    windows = bench.windows(spec.task, "train")
    examples = Examples(
        bench, spec, windows.filter(pl.col("label").is_in(actions)).gather_every(5) if actions else windows
    )
    classes, counts = np.unique(examples.labels, return_counts=True)
    regression = LogisticRegression(
        max_iter=1000, class_weight=dict(zip(classes, np.minimum(counts.max() / counts, 10), strict=True))
    )
    pipeline = make_pipeline(StandardScaler(), SimpleImputer(strategy="constant"), regression)
    expected = pipeline.fit(examples.statistics, examples.labels).predict_proba(examples.statistics)
    found = lr.predict(lr.fit(Job(spec, 42, examples, examples)), examples)
    np.testing.assert_allclose(
        found[:, classes] if actions else found, expected if actions else expected[:, 1:], atol=0.02
    )


def test_the_grid_is_the_protocols():
    assert {name: sorted(values) for name, values in fitting.FULL.grid.items()} == {
        "max_depth": [4, 6, 8],
        "learning_rate": [0.03, 0.05],
        "min_child_weight": [1, 5, 20],
        "colsample_bytree": [0.6, 0.8],
    }
    assert (fitting.FULL.max_trees, fitting.FULL.patience, fitting.FULL.refits) == (2000, 50, 5)


def test_xgboost_chooses_and_scores_as_a_loop_over_classifiers(version, bench, monkeypatch):
    plan = replace(
        fitting.FULL,
        grid=fitting.FULL.grid | {"learning_rate": [0.05], "min_child_weight": [5]},
        patience=3,
        max_trees=60,
    )
    monkeypatch.setattr(fitting, "FULL", plan)
    spec = RunSpec(
        model="xgboost",
        task="takeover",
        sampling="continuous",
        streams=["driver_state"],
        seeds=[42],
        options={"search": "grid", "grower": "xgboost"},
    )
    train(version, spec)
    training, val, test = (
        Examples(bench, spec, bench.windows("takeover", part, sampling="continuous"))
        for part in ("train", "val", "test")
    )
    fixed = {"max_bin": 64, "scale_pos_weight": min(10, (training.labels == 0).sum() / (training.labels == 1).sum())}
    looped = looped_search(plan, fixed, (training.statistics, training.labels), (val.statistics, val.labels), 42)
    chosen = json.loads((version / "runs" / spec.key / "run.json").read_text())["chosen"]["42"]
    assert all(chosen[name] == looped[0].get_params()[name] for name in plan.grid)
    assert chosen["trees"] == [one.best_iteration + 1 for one in looped]
    expected = np.mean([one.predict_proba(test.statistics)[:, 1] for one in looped], axis=0)
    np.testing.assert_allclose(load_model(version, spec).predict(bench, test.windows), expected, atol=1e-6)


@pytest.mark.parametrize("part", ["val", "test"])
@pytest.mark.parametrize(("keep", "reason"), [(pl.col("label") == 0, "no positive window"), (False, "no window")])
def test_a_thin_held_out_part_ends_in_nulls_with_reasons(version, capsys, part, keep, reason):
    keep_windows(version, part, keep)
    specs = [
        RunSpec(model=model, task="takeover", streams=["imu"], seeds=[42], quick=part == "test")
        for model in ("lr", "xgboost")
    ]
    for spec in specs:
        row = scored_on_test(version, spec, "auprc" if part == "test" else "f1")
        assert row["value"] is None and row["reason"].startswith((reason, "no val predictions"))
    print_results(version, specs)
    assert (f"null: {reason} in test" in capsys.readouterr().out) == (part == "test")


@pytest.mark.parametrize(("keep", "reason"), [(pl.col("label") == 0, "one class only"), (False, "no window")])
def test_a_thin_train_part_is_one_sentence(version, keep, reason):
    keep_windows(version, "train", keep)
    with pytest.raises(BatonError, match=f"^nothing can be fitted for takeover: the train part .*{reason}$"):
        train(version, RunSpec(model="xgboost", task="takeover"))


def with_forecast(version, part):
    """Give one route of the part a few rows of forecast, timed from the end of its first window."""
    bench = Benchmark(version)
    windows = bench.windows("takeover", part, sampling="continuous").filter(pl.col("route_id").rank("dense") == 1)
    route_id, first_s = windows.select("route_id", "end_s").row(0)
    rows = [(-4.6, 0.9, 0, 0), (-4.5, 0.5, 0.2, 0), (-3, 1, None, 0), (0.5, 1, 0, 0), (7, None, None, None)]
    forecast = pl.DataFrame(rows, schema=TABLES["forecast"].schema, orient="row")
    write_table(bench.folder.file("forecast", route_id), forecast.with_columns(pl.col("time_s") + first_s))
    write_table(version / "routes.parquet", bench.routes.with_columns(has_forecast=pl.col("route_id") == route_id))
    return windows


def test_openpilot_is_the_highest_combined_forecast_and_scores_no_window_without_one(version, capsys):
    windows, spec = with_forecast(version, "test"), RunSpec(model="openpilot", task="takeover")
    train(version, spec)
    scores = dict(scored_seeds(version, spec, "continuous")[0].select("end_s", "score").rows())
    assert list(scores) == windows["end_s"][:12].to_list()
    assert list(scores.values()) == pytest.approx([0.9, 0.6, *[1] * 10])
    again = load_model(version, spec).predict(Benchmark(version), windows)
    np.testing.assert_array_equal(again, [scores.get(end_s, np.nan) for end_s in windows["end_s"]])
    prior = RunSpec(model="base_rate", task="takeover", quick=True)
    for one in (spec, prior):
        scored_on_test(version, one, "auprc")
    print_results(version, [spec, prior])
    assert "different windows" in capsys.readouterr().out


def test_a_run_that_no_test_route_can_score_is_refused(version):
    with_forecast(version, "train")
    with pytest.raises(BatonError, match="no test route under cross_driver has what openpilot reads"):
        train(version, RunSpec(model="openpilot", task="takeover"))
