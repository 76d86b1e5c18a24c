import numpy as np
import polars as pl
import pytest
from sklearn.metrics import accuracy_score, average_precision_score, confusion_matrix, f1_score

from baton_models.metrics.bootstrap import paired, summarise, weightings
from baton_models.metrics.comparison import compare
from baton_models.metrics.measure import measure
from baton_models.support.errors import BatonError
from baton_models.tables import ACTIONS, RULES
from tests.models.literal import literal_metrics, random_scored, resampled


def by_name(table):
    return {row["metric"]: row for row in table.iter_rows(named=True)}


@pytest.mark.parametrize(("seed", "decimals"), [(0, 1), (1, 2), (2, 2)])
def test_values_and_draws_match_a_literal_reading(seed, decimals):
    scored, val = random_scored(seed, decimals=decimals), random_scored(seed + 100, 2, decimals=decimals)
    measures = measure(scored.sample(fraction=1, shuffle=True, seed=0), val)
    expected = literal_metrics(scored, val)
    assert {name: measures[name].value for name in expected} == pytest.approx(expected, nan_ok=True)
    for draw in (0, 999):
        expected = literal_metrics(resampled(scored, weightings(5)[:, draw + 1]), val)
        assert {name: measures[name].draws[draw] for name in expected} == pytest.approx(expected, nan_ok=True)


def test_a_case_worked_by_hand_with_ties():
    # Event A scores 0.9 and event B 0.5. The negatives fill two bins, of 0.5 and 0.1.
    scored = pl.DataFrame(
        {
            "end_s": [8.0, 9.0, 20.0, 30.0, 31.0, 33.0],
            "label": [1, 1, 1, 0, 0, 0],
            "event_s": [10.0, 10.0, 20.5, None, None, None],
            "score": [0.5, 0.9, 0.5, 0.5, 0.2, 0.1],
        }
    ).with_columns(route_id=pl.lit("r"), contributor_id=pl.lit("c"), horizon_s=3.0, subtype=pl.lit("both"))
    values = {name: one.value for name, one in measure(scored, scored).items()}
    assert values["auprc"] == pytest.approx(1 / 3 + 2 / 3 * 3 / 4)
    assert values["auroc"] == pytest.approx(8 / 9)
    assert values["event_auprc"] == pytest.approx(1 / 2 + 1 / 2 * 2 / 3)
    assert (values["f1_threshold"], values["f1"]) == pytest.approx((0.5, 6 / 7))
    # Six seconds allow no false alarm, so the alarm needs more than 0.5: only A's last window, 1 s ahead, has that.
    assert values["event_recall_at_10_per_h"] == values["event_recall_1s_at_10_per_h"] == 0.5
    assert (values["event_recall_2s_at_10_per_h"], values["median_lead_s_at_10_per_h"]) == (0, 1)


def test_equal_scores_give_the_base_rate_and_no_alarm():
    scored = random_scored(3).with_columns(score=0.3)
    measures = measure(scored, scored)
    assert measures["auprc"].value == pytest.approx(scored["label"].mean())
    assert measures["auroc"].value == 0.5
    assert measures["event_recall_at_10_per_h"].value == 0


def test_the_spread_is_over_each_contributors_own_score():
    scored = random_scored(4).filter((pl.col("contributor_id") != "c0") | (pl.col("label") == 0))
    own = [average_precision_score(f["label"], f["score"]) for f in scored.partition_by("contributor_id")[1:]]
    measures = measure(scored)
    found = [measures[f"contributor_auprc_{name}"].value for name in ("worst", "median", "best", "std")]
    assert found == pytest.approx([min(own), np.median(own), max(own), np.std(own)])


@pytest.mark.parametrize(
    ("keep", "reason"),
    [(pl.col("label") == 0, "no positive window"), (pl.col("label") == 1, "no negative window"), (False, "no window")],
)
@pytest.mark.parametrize("val", ["none", "same", "whole"])
def test_an_undefined_metric_is_null_with_its_reason(keep, reason, val):
    whole = random_scored(5, seconds=200)
    scored = whole.filter(keep)
    table = summarise([measure(scored, {"none": None, "same": scored, "whole": whole}[val])])
    for name in ("auprc", "auroc", "event_auprc", "precision_at_recall_80"):
        assert (by_name(table)[name]["value"], by_name(table)[name]["reason"]) == (None, reason)
    assert all(table.filter(pl.col("value").is_null())["reason"])


def test_without_val_only_the_metrics_that_need_it_are_null():
    table = summarise([measure(random_scored(6))]).filter(pl.col("value").is_null())
    assert {"f1", "recall_both", "event_recall_at_1_per_h_val", "alarms_at_1_per_h_val"} <= set(table["metric"])
    assert set(table["reason"]) == {"no val predictions to fix a threshold on"}


def test_seeds_give_a_mean_a_population_deviation_and_the_interval_of_the_mean():
    scored = random_scored(7)
    noises = [np.random.default_rng(seed).normal(0, 0.1, len(scored)) for seed in range(3)]
    seeds = [measure(scored.with_columns(pl.col("score") + noise)) for noise in noises]
    values = [average_precision_score(scored["label"], scored["score"] + noise) for noise in noises]
    low, high = np.percentile(sum(one["auprc"].draws for one in seeds) / 3, (2.5, 97.5))
    row = by_name(summarise(seeds))["auprc"]
    assert (row["value"], row["std"], row["low"], row["high"]) == pytest.approx(
        (np.mean(values), np.std(values), low, high)
    )
    assert len(seeds[0]["auprc"].draws) == 1000


def test_too_few_contributors_give_no_interval():
    row = by_name(summarise([measure(random_scored(8, contributors=2))]))["auprc"]
    assert row["value"] > 0 and row["low"] is None and "3 contributors" in row["reason"]
    one_has_events = random_scored(8).filter((pl.col("contributor_id") == "c0") | (pl.col("label") == 0))
    row = by_name(summarise([measure(one_has_events)]))["auprc"]
    assert row["value"] > 0 and row["low"] is None and "too few" in row["reason"]


def test_sides_whose_labels_differ_are_refused_with_the_command_that_shows_why():
    one = pl.DataFrame({"window_id": ["w"], "contributor_id": ["c"], "part": ["test"], "label": [1]})
    with pytest.raises(BatonError, match=r"another label on each side.*`baton diff`"):
        compare([one], [one.with_columns(label=0)])


def test_paired_draws_see_a_small_gain_that_separate_intervals_hide():
    scored = random_scored(9, contributors=8)
    better, worse = measure(scored.with_columns(pl.col("score") + 0.015 * pl.col("label"))), measure(scored)
    assert by_name(summarise([better]))["auprc"]["low"] < by_name(summarise([worse]))["auprc"]["high"]
    assert by_name(paired([better], [worse]))["auprc"]["low"] > 0
    same = by_name(paired([worse], [worse]))["auprc"]
    assert same["difference"] == same["low"] == same["high"] == 0


def test_action_metrics_match_scikit_learn():
    rng = np.random.default_rng(0)
    labels, who = rng.integers(0, 6, 600), rng.integers(0, 4, 600)
    scores = np.round(rng.random((600, 7)) + 0.5 * np.eye(7)[labels], 1) * (np.arange(7) < 6)
    scored = pl.DataFrame(scores, schema=list(ACTIONS)).with_columns(
        label=np.array(ACTIONS)[labels], contributor_id=who
    )
    measures, predicted = measure(scored), scores.argmax(axis=1)
    assert measures["macro_f1"].value == pytest.approx(f1_score(labels, predicted, average="macro"))
    assert measures["accuracy"].value == pytest.approx(accuracy_score(labels, predicted))
    assert [measures[f"f1_{a}"].value for a in ACTIONS[:6]] == pytest.approx(f1_score(labels, predicted, average=None))
    assert np.isnan(measures["f1_Cruising"].value)
    confusion = [[measures[f"confusion_{a}_as_{b}"].value for b in ACTIONS[:6]] for a in ACTIONS[:6]]
    assert confusion == confusion_matrix(labels, predicted).tolist()
    drawn = f1_score(labels, predicted, average="macro", sample_weight=weightings(4)[who, 1])
    assert measures["macro_f1"].draws[0] == pytest.approx(drawn)


def test_multilabel_metrics_match_scikit_learn():
    rng = np.random.default_rng(1)
    labels = (rng.random((400, 6)) < (0, 0.1, 0.2, 0.3, 0.4, 0.5)).astype(np.int8)
    scores = np.round(rng.random((400, 6)) + 0.3 * labels, 1)
    scored = pl.DataFrame(scores, schema=list(RULES)).with_columns(
        label=pl.Series(labels), contributor_id=np.arange(400) % 4
    )
    measures, expected = measure(scored), average_precision_score(labels[:, 1:], scores[:, 1:], average=None)
    assert [measures[f"ap_{rule}"].value for rule in RULES[1:]] == pytest.approx(expected)
    assert measures["macro_ap"].value == pytest.approx(expected.mean())
    assert np.isnan(measures["ap_Stopped"].value)
