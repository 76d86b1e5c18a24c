"""Baton's own trees, beside XGBoost's. With every column in every tree, neither side draws anything by chance."""

import numpy as np
import pytest
import xgboost as xgb
from sklearn.metrics import log_loss

from baton_models.trees import boosting, drawing, growing
from baton_models.trees.cpu_boosting import Table

BINARY = {"objective": "binary:logistic"}
POINT = {"max_depth": 3, "min_child_weight": 5, "colsample_bytree": 1, "learning_rate": 0.3}


def tables(seed, form="binary", missing=0.0, weighted=False, rows=3000):
    """Train and val. The columns are measures, a flag, a count, a constant and one that is never there."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(rows, 11)).astype("f4")
    features[:, 3], features[:, 4] = features[:, 3] > 0, rng.poisson(2, rows)
    features[:, 5], features[:, 6] = 1, np.nan
    lost = rng.random(features.shape) < missing
    causes = features[:, :3] * (1 + features[:, 3:4]) + features[:, 4:5] / 2 - 2 + 2 * lost[:, 7:10]
    causes += rng.normal(size=causes.shape)
    labels = {"binary": causes[:, 0] > causes[:, 1] + 1, "classes": causes.argmax(axis=1), "labels": causes > 0}[form]
    features[lost] = np.nan
    features[-1, 0], features[-2, 0], features[-3, 6] = 1e9, -1e9, 1  # Training saw nothing like these.
    cut = 2 * rows // 3
    weights = rng.uniform(0.2, 5, cut) if weighted else None
    return Table(features[:cut], labels[:cut].astype(int), weights), Table(features[cut:], labels[cut:].astype(int))


def grown(grower, train, val, fixed=BINARY, point=POINT, seed=0, max_trees=12, patience=12):
    fixed = {"max_bin": 32, "device": "cpu"} | fixed
    with boosting.Grower(fixed, train, val, max_trees, patience, grower) as own:
        return own.grow(point, seed)


def scores(fit, table):
    return boosting.predict(boosting.to_bytes(fit), table.features)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("table", "fixed", "point"),
    [
        ({}, BINARY, {}),
        ({"missing": 0.2}, BINARY | {"scale_pos_weight": 7.5}, {}),
        ({"missing": 0.2, "weighted": True}, BINARY, {"max_depth": 6, "min_child_weight": 30}),
        ({}, BINARY | {"max_bin": 2}, {"max_depth": 1, "min_child_weight": 0}),
        ({"missing": 0.1}, BINARY | {"max_bin": 256}, {}),
        ({"missing": 0.1}, BINARY | {"max_bin": 1000}, {}),
        ({}, BINARY, {"min_child_weight": 1e6}),
        ({"form": "classes", "missing": 0.1, "weighted": True}, {"objective": "multi:softprob", "num_class": 3}, {}),
        ({"form": "labels", "missing": 0.1}, BINARY, {}),
    ],
)
def test_the_trees_are_those_of_xgboost(table, fixed, point, seed):
    train, val = tables(seed, **table)
    own, theirs = (grown(grower, train, val, fixed, POINT | point) for grower in ("baton", "xgboost"))
    assert own.val_loss == pytest.approx(theirs.val_loss, rel=1e-4)
    for part in (train, val):
        np.testing.assert_allclose(scores(own, part), scores(theirs, part), atol=1e-4)


def test_a_fit_is_cut_where_xgboost_cuts_it_and_knows_its_stored_loss():
    train, val = tables(0, rows=900)
    own, theirs = (grown(grower, train, val, max_trees=500, patience=5) for grower in ("baton", "xgboost"))
    assert 1 < own.rounds == theirs.rounds == own.booster().num_boosted_rounds() < 100
    assert own.val_loss == pytest.approx(log_loss(val.labels, scores(own, val)), rel=1e-5)


def test_without_val_every_round_is_kept():
    train, val = tables(0)
    own, theirs = (grown(grower, train, None) for grower in ("baton", "xgboost"))
    assert (own.rounds, own.val_loss) == (12, None)
    np.testing.assert_allclose(scores(own, val), scores(theirs, val), atol=1e-4)


def test_the_stored_trees_explain_their_scores_as_those_of_xgboost_do():
    train, val = tables(0, missing=0.1)
    boosters = (grown(grower, train, val).booster() for grower in ("baton", "xgboost"))
    own, theirs = (booster.predict(xgb.DMatrix(val.features), pred_contribs=True) for booster in boosters)
    np.testing.assert_allclose(own, theirs, atol=1e-3)


def test_each_tree_draws_its_own_share_of_the_columns_from_the_seed():
    features = np.random.default_rng(0).normal(size=(4000, 10)).astype("f4")
    table = Table(features, (features.sum(axis=1) > 0).astype(int))
    point = POINT | {"max_depth": 6, "min_child_weight": 1, "colsample_bytree": 0.3}
    first, again, other = (grown("baton", table, table, point=point, seed=seed) for seed in (1, 1, 2))
    assert boosting.to_bytes(first) == boosting.to_bytes(again) != boosting.to_bytes(other)
    used = [frozenset(tree.get_score()) for tree in first.booster()]
    assert {len(columns) for columns in used} == {3} and len(set(used)) > 6


@pytest.mark.parametrize("depth", [7, 9, 16])
def test_every_row_reaches_its_leaf_however_many_nodes_there_are(depth):
    """Each level asks for one bit of a row's number, so the leaves are in the order of the numbers."""
    numbers, inner = np.random.default_rng(0).integers(0, 2**depth, 1500), np.arange(2**depth - 1)
    bins = (1 + (numbers >> np.arange(depth)[::-1, None] & 1)).astype("u1")
    nodes, margins = np.zeros(2 ** (depth + 1) - 1, growing.NODE), np.ones(len(numbers), "f4")
    nodes["left"][inner], nodes["column"][inner], nodes["last_left_bin"] = 2 * inner + 1, np.log2(inner + 1), 1
    growing.add_leaves(bins, nodes, np.arange(len(nodes), dtype="f4") - len(inner), margins)
    np.testing.assert_array_equal(margins, 1 + numbers)


FORMS = [("binary", BINARY), ("classes", {"objective": "multi:softprob", "num_class": 3}), ("labels", BINARY)]


@pytest.mark.parametrize(("form", "fixed"), FORMS)
def test_trees_from_drawn_rows_are_as_good_as_those_of_xgboost_from_all(form, fixed, monkeypatch):
    monkeypatch.setattr(drawing, "ALL_UP_TO", 1000)
    train, val = tables(0, form, missing=0.1, weighted=True, rows=18_000)
    choices = fixed, POINT | {"learning_rate": 0.1}
    own, theirs = (grown(grower, train, val, *choices, max_trees=80) for grower in ("baton", "xgboost"))
    assert own.val_loss == pytest.approx(theirs.val_loss, rel=0.015)
    assert np.abs(scores(own, val) - scores(theirs, val)).max() > 0.01


@pytest.mark.parametrize(("form", "fixed"), FORMS[:2])
def test_drawn_rows_follow_the_seed_and_the_stored_trees_have_the_fits_loss(form, fixed, monkeypatch):
    monkeypatch.setattr(drawing, "ALL_UP_TO", 100)
    train, val = tables(0, form, missing=0.1)
    point = POINT | {"colsample_bytree": 0.5}
    first, again, other = (grown("baton", train, val, fixed, point, seed) for seed in (1, 1, 2))
    assert boosting.to_bytes(first) == boosting.to_bytes(again) != boosting.to_bytes(other)
    assert first.val_loss == pytest.approx(log_loss(val.labels, scores(first, val)), rel=1e-5)


def test_a_tree_for_which_no_row_is_drawn_changes_nothing():
    nodes = growing.grow(np.empty((3, 0), "u1"), 5, np.arange(3), np.empty((2, 0), "f4"), 4, 1)
    assert nodes[["left", "gradient", "hessian"]].tolist() == [(0, 0, 0)]
