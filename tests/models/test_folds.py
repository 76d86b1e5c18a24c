import shutil

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import average_precision_score, brier_score_loss, f1_score

from baton_models.loader.folds import fold_splits
from baton_models.metrics.bootstrap import expanded_tail, summarise
from baton_models.metrics.measure import measure
from baton_models.metrics.ranking import best_f1_threshold
from baton_models.runs import RunSpec, load_model, missing_fits, score, scored_seeds, stored_specs, train
from baton_models.schema.recipe import Splits
from baton_models.support.errors import UsageError
from tests.models import outside
from tests.models.literal import random_scored

pytestmark = pytest.mark.slow

SPEC = RunSpec(model="tests.models.outside:YAW", task="takeover", folds=4, seeds=[1], tuned={"noise": [9, 0, 5]})


@pytest.fixture(scope="module")
def folded(built, tmp_path_factory):
    version = shutil.copytree(built, tmp_path_factory.mktemp("folded") / "v1")
    assert [piece.fold for piece, _ in missing_fits(version, SPEC)] == [0, 1, 2, 3]
    outside.JOBS.clear()
    train(version, SPEC)
    return version, list(outside.JOBS)


@pytest.mark.parametrize("seed", range(20))
def test_each_group_is_tested_once_and_lies_in_one_part_of_a_fold(seed):
    rng = np.random.default_rng(seed)
    people = int(rng.integers(6, 40))
    who = np.r_[np.arange(people), rng.zipf(1.5, 60) % people].astype(str)
    events = rng.poisson(3, len(who))
    routes = pl.DataFrame({"contributor_id": who, "handovers": events, "takeovers": events})
    routes = routes.with_columns(route_id=pl.int_range(pl.len()).cast(pl.String))
    folds = int(rng.integers(3, people + 1))
    splits = fold_splits(routes, "cross_driver", folds, Splits())
    assert splits.equals(fold_splits(routes.reverse(), "cross_driver", folds, Splits()))
    assert sorted(splits.filter(part="test")["route_id"]) == sorted(routes["route_id"])
    placed = splits.join(routes, on="route_id")
    assert len(placed) == folds * len(routes) and placed.n_unique(["fold", "part"]) == 3 * folds
    assert placed.n_unique(["fold", "contributor_id", "part"]) == folds * people


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"folds": 21}, "20 groups"),
        ({"folds": 1}, "from 2"),
        ({"fold": 0}, "from 2"),
        ({"folds": 5, "fold": 5}, "from 0 to 4"),
        ({"folds": 2, "scheme": "within_driver"}, "has none"),
    ],
)
def test_impossible_folds_are_refused(bench, choice, message):
    with pytest.raises(UsageError, match=message):
        bench.windows("takeover", **choice)


def test_no_fit_meets_its_test_drivers_by_any_call(folded, bench):
    for job in folded[1]:
        test = bench.windows("takeover", folds=4, fold=job.spec.fold)
        met = (job.train.windows, job.val.windows, job.train.bench.windows("action", None), job.train.bench.events())
        assert len(test) and all(len(one) and not set(one["route_id"]) & set(test["route_id"]) for one in met)


def test_each_fit_chooses_its_options_on_its_own_val_part(folded, bench):
    version, jobs = folded
    assert [job.train.options["noise"] for job in jobs] == [9, 0, 5] * 4
    model, windows = load_model(version, SPEC, fold=2), bench.windows("takeover", "val", folds=4, fold=2)
    tried = model.fitted.chosen["tried"]
    assert model.fitted.chosen["tuned"] == {"noise": 0} and tried[1]["val_auprc"] > tried[0]["val_auprc"]
    assert tried[1]["val_auprc"] == pytest.approx(
        average_precision_score(windows["label"], model.predict(bench, windows))
    )
    with pytest.raises(UsageError, match="give fold, from 0 to 3"):
        load_model(version, SPEC)


def test_metrics_are_pooled_with_each_folds_own_threshold(folded, bench):
    version = folded[0]
    assert stored_specs(version) == [SPEC] and not missing_fits(version, SPEC)
    rows = score(version, SPEC).filter(part="test", sampling="sampled", seed=1)
    values, (scored,) = dict(rows.select("metric", "value").rows()), scored_seeds(version, SPEC, "sampled")
    test = scored.filter(part="test")
    assert sorted(test["window_id"]) == sorted(bench.windows("takeover", part=None)["window_id"])
    assert values["auprc"] == pytest.approx(average_precision_score(test["label"], test["score"]))
    vals = (scored.filter(part="val", fold=fold) for fold in range(4))
    thresholds = np.array([best_f1_threshold(val["label"].to_numpy(), val["score"].to_numpy()) for val in vals])
    assert len(set(thresholds)) > 1 and values["contributors"] == 20
    assert values["f1"] == pytest.approx(f1_score(test["label"], test["score"].to_numpy() >= thresholds[test["fold"]]))
    found = bench.evaluate(scored.drop("score"), scored["score"].to_numpy())
    assert dict(found) == pytest.approx(values) and found.about["folds"] == 4 and "subset" not in found.about


def test_a_fold_on_another_scale_changes_nothing_that_val_fixes():
    test, val = (
        pl.concat(random_scored(seed + fold, 3, 900).with_columns(fold=fold) for fold in (0, 1)) for seed in (0, 2)
    )
    scaled = pl.col("score") * (1 + 3 * pl.col("fold"))
    plain, other = measure(test, val, 0), measure(test.with_columns(scaled), val.with_columns(scaled), 0)
    fixed = [name for name in plain if name.endswith("_val") or name.startswith(("recall_", "brier", "ece"))]
    np.testing.assert_allclose(*([one[name].value for name in [*fixed, "f1"]] for one in (plain, other)))
    assert plain["auprc"].value != other["auprc"].value and plain["event_recall_at_10_per_h_val"].value > 0


@pytest.mark.parametrize("sizes", [[1] * 5, [1] * 30, [50, *[3] * 40], [2] * 1000])
def test_an_interval_in_folds_is_expanded_as_students_is(sizes):
    effective = sum(sizes) ** 2 / sum(size**2 for size in sizes)
    expected = stats.t.ppf(0.975, effective - 1) * np.sqrt(effective / (effective - 1))
    assert stats.norm.isf(expanded_tail(np.array(sizes)) / 100) == pytest.approx(expected, rel=0.02)
    scored = random_scored(0, seconds=100)
    plain, folded = (summarise([measure(one)]).row(0, named=True) for one in (scored, scored.with_columns(fold=0)))
    assert folded["low"] < plain["low"] < plain["value"] == folded["value"] < plain["high"] <= folded["high"]


def test_calibration_equals_scikit_learns():
    test, val = random_scored(0, seconds=600), random_scored(1, seconds=600)
    scores, labels = val["score"].to_numpy(), val["label"].to_numpy()
    fit = IsotonicRegression(out_of_bounds="clip").fit(np.r_[scores, scores.min(), scores.max()], np.r_[labels, 1, 0])
    risks, found = fit.predict(test["score"].to_numpy()), measure(test, val)
    assert found["brier"].value == pytest.approx(brier_score_loss(test["label"], risks)) and risks.min() > 0
    bins = test.with_columns(risk=risks).group_by((pl.col("risk") * 10).floor().alias("bin"))
    gaps = bins.agg(gap=(pl.mean("risk") - pl.mean("label")).abs() * pl.len())["gap"]
    assert found["ece"].value == pytest.approx(gaps.sum() / len(test)) and np.isnan(measure(test)["ece"].value)
