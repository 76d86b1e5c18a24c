"""The comparison, the acceptance rule and the identity checks, on scores whose truth is known."""

import ast
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from scipy.stats import ttest_1samp
from sklearn.metrics import average_precision_score

from baton_models.support.files import write_table
from baton_models.transfer import identity, report
from baton_models.transfer.acceptance import call_cells, conditions, verdict
from baton_models.transfer.comparison import compare_cells
from baton_models.transfer.outputs import Outputs
from baton_models.transfer.plan import CELLS, EVENTS, Checks, Plan, Rule
from baton_models.transfer.rows import at_risk


def comparison(changed, margin=0.001):
    """Every cell gains 0.05 on every seed, but for those `changed`. An interval reaches `margin` to either side."""
    rows = [
        {"seed": seed, "rival": "scratch", "metric": "pr_auc", "mode": mode, "event": event, "other": 0.1, "gain": gain}
        for mode, event in CELLS
        for seed, gain in enumerate(changed.get(f"{mode} {event}", [0.05] * 3))
    ]
    gain, reach = pl.col("gain"), pl.lit(margin, pl.Float64)
    return pl.DataFrame(rows).with_columns(pretrained=0.1 + gain, low=gain - reach, high=gain + reach)


def judge(changed, margin=0.001):
    """By the published rule."""
    return verdict(conditions(call_cells(comparison(changed, margin), Rule()), Rule()).filter(rule="published"))


def test_the_published_gains_are_no_transfer_however_well_the_rest_does():
    assert judge({"engaged hand_leave": [0.018, 0.002, 0.000]}) == "no transfer"


def test_each_condition_decides():
    assert judge({}) == judge({"engaged hand_leave": [0.02, 0.02, -0.1]}) == "transfer"
    assert judge({"engaged hand_return": [-0.1] * 3, "manual hand_leave": [-0.1, 0, 0]}) == "transfer"
    assert judge({"engaged head_turn_onset": [0.5, 0.019, 0.019]}) == "no transfer"
    assert judge({"manual hand_return": [-0.01, -0.01, 0.5]}) == "no transfer"
    assert judge({}, margin=0.05) == "no transfer"
    assert judge({}, margin=None) == judge({"engaged hand_leave": [None] * 3}) == "too little data to judge"
    assert judge({"manual hand_return": [None] * 3}) == "transfer"


@pytest.mark.parametrize(("third", "expected"), [(-0.04, "no transfer"), (0.03, "transfer")])
def test_a_gain_that_luck_explains_is_no_transfer_even_in_a_study_of_the_first_release(tmp_path, third, expected):
    names = dict.fromkeys(("version", "pose", "rows_sha256", "corpus_sha256"), "")
    plan = Plan(revision=1, simulated_drives=True, simulated_corpus=True, **names)
    (tmp_path / "plan.json").write_text(plan.model_dump_json(exclude={"rule": {"seed_confidence"}}))
    outputs, table = Outputs(tmp_path), comparison({"engaged hand_leave": [0.06, 0.05, third]})
    for seed in plan.seeds:
        write_table(outputs.seed(seed) / "comparison.parquet", table.filter(seed=seed).drop("seed"))
    assert (outputs.published_verdict, outputs.verdict) == ("transfer", expected)


def test_without_a_true_gain_a_cell_passes_once_in_twenty_however_much_training_varies():
    gains = np.random.default_rng(0).normal(0, 0.1, (4000, 3))
    table = pl.DataFrame({"event": np.repeat(np.arange(4000), 3), "seed": [0, 1, 2] * 4000, "gain": gains.ravel()})
    table = table.with_columns(rival=0, metric=0, mode=0, pretrained=0, other=0, low="gain", high="gain")
    cells = call_cells(table, Rule())
    expected = ttest_1samp(gains, 0, axis=1, alternative="greater").confidence_interval().low
    np.testing.assert_allclose(cells["least_gain"], expected, atol=1e-9)
    assert (cells["least_gain"] > 0).mean() < 0.06 and (cells["call"] == "BEATS").mean() > 0.45


def test_a_cell_is_measured_as_scikit_learn_and_the_hazards_product_would():
    rng, count = np.random.default_rng(0), 600
    wait = rng.choice([-1, 0, 3, 5, 6, 6, 6], count)
    people = [f"c{number % 6}" for number in range(count)]
    test = pl.DataFrame({"route_id": people, "contributor_id": people, "mode": "engaged", "time_s": 0.0, "speed": 0.0})
    test = test.with_columns(pl.Series(event, wait) for event in EVENTS)
    scratch = rng.normal(-2, 1, (count, 3, 6))
    hazards = {"pretrained": scratch + 1.0 * (np.arange(6) == wait[:, None, None]), "scratch": scratch}
    table = compare_cells(test, hazards | {"heuristic": hazards["pretrained"]})

    chances, own = expit(scratch[wait >= 0, 0]), wait[wait >= 0]
    likelihoods = [np.prod(1 - row[:k]) * (row[k] if k < 6 else 1) for row, k in zip(chances, own, strict=True)]
    cell = table.filter(mode="engaged", event="hand_leave", rival="scratch")
    expected = [average_precision_score(own < 6, 1 - np.prod(1 - chances, axis=1)), -np.log(likelihoods).mean()]
    assert cell["other"].to_list() == pytest.approx(expected)
    assert (cell["low"] > 0).all() and cell["pretrained"][1] == pytest.approx(expected[1] - cell["gain"][1])
    assert set(table.filter(mode="engaged", rival="heuristic").select("gain", "low", "high").rows()) == {(0, 0, 0)}
    assert table.filter(mode="manual")["gain"].count() == 0


def test_a_twin_is_a_negative_of_the_same_route_30_to_60_s_away_at_like_speed():
    rows = [("a", 100, 10, True), ("a", 129, 10, False), ("a", 161, 10, False), ("b", 140, 10, False)]
    rows += [("a", 140, 13, False), ("a", 50, 11.5, False), ("a", 160, 9, False), ("a", 400, 10, True)]
    cell = pl.DataFrame(rows, ["route_id", "time_s", "speed", "label"], orient="row")
    assert [found.tolist() for found in identity.find_twins(cell, Checks())] == [[0], [6]]


@pytest.fixture
def probed():
    """Each device has its own rate of events."""
    rng = np.random.default_rng(0)
    device = np.repeat(np.arange(8), 300)
    wait = np.where(rng.random(len(device)) < np.where(device % 2, 0.6, 0.05), 0, 6)
    columns = {"device": device, "part": np.where(device < 4, "train", "test"), "mode": "engaged"}
    return pl.DataFrame(columns | dict.fromkeys(EVENTS, wait)), rng.normal(size=(len(device), 4))


def test_a_state_that_tells_the_device_better_after_pretraining_is_flagged(probed):
    rows, noise = probed
    telling = noise + np.random.default_rng(1).normal(0, 2, (8, 4))[rows["device"]]

    def flagged(**states):
        probes = pl.DataFrame({"model": arm, **identity.device_probe(rows, own)} for arm, own in states.items())
        return identity.flag_device(probes, Checks())["flagged"].item()

    assert flagged(pretrained=telling, scratch=noise)
    assert not flagged(pretrained=telling, scratch=telling) and not flagged(pretrained=noise, scratch=telling)


def test_centring_takes_away_what_only_the_device_tells(probed):
    rows, noise = probed
    by_device = identity.event_probes(rows, noise + 3 * (rows["device"].to_numpy()[:, None] % 2))[0]
    by_event = identity.event_probes(rows, noise + 3 * (rows["hand_leave"].to_numpy()[:, None] == 0))[0]
    assert by_device["plain"] > 0.75 and by_device["centred"] < 0.56 and by_event["centred"] > 0.9
    rate = at_risk(rows, by_device["mode"], by_device["event"]).filter(part="test")["label"].mean()
    assert by_device["centred_pr_auc"] == pytest.approx(rate, abs=0.06) and by_event["plain_pr_auc"] > 0.9


def test_no_number_is_typed_into_the_report():
    tree = ast.parse(Path(report.__file__).read_text())
    for node in ast.walk(tree):
        if isinstance(node, ast.FormattedValue):
            node.format_spec = None
    texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    assert [text for text in texts if re.search(r"\d", text.replace("SHA-256", ""))] == []
