"""How the trees' settings are chosen, and what is shared between seeds and runs."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from baton_models import RunSpec, runs
from baton_models.support.errors import UsageError
from baton_models.support.machine import Share, limited_to
from baton_models.training import model_code
from baton_models.trees import boosting, fitting, search
from baton_models.trees.cpu_boosting import Table

GRID = fitting.FULL.grid


def searched(how, loss):
    tried = []

    def losses(points):
        tried.extend(points)
        return [loss(point) for point in points]

    return how(GRID, losses), tried


@pytest.mark.parametrize("best", search.points(GRID))
def test_a_few_steps_reach_the_bottom_of_any_bowl(best):
    def loss(point):
        return 1 + 0.02 * sum(
            abs(values.index(point[name]) - values.index(best[name])) for name, values in GRID.items()
        )

    (found, tried), (exact, every) = searched(search.stepwise, loss), searched(search.exhaustive, loss)
    assert found == exact == best
    assert len({str(point) for point in tried}) == len(tried) == 11 and len(every) == 36


def test_a_slower_point_must_win_by_more_than_luck():
    assert searched(search.stepwise, lambda point: 1 - 1e-4 * point["max_depth"])[0] == search.points(GRID)[0]


@pytest.fixture
def grown(monkeypatch):
    """The seed of each fit that is grown, on a small budget of trees."""
    seeds, grow = [], boosting.Grower.grow
    monkeypatch.setattr(fitting, "FULL", replace(fitting.FULL, max_trees=4, refits=2))
    monkeypatch.setattr(
        boosting.Grower, "grow", lambda self, point, seed: seeds.append(seed) or grow(self, point, seed)
    )
    return seeds


def trained(version, **choices):
    spec = RunSpec(model="xgboost", task="takeover", streams=["imu"], **choices)
    runs.train(version, spec)
    return {seed: runs.load_model(version, spec, seed).fitted for seed in spec.seeds}


def test_seeds_and_runs_share_one_search_which_is_recorded(version, grown):
    together = trained(version)
    tried = together[7].chosen["searched"]
    assert (together[7].chosen["search"], together[7].chosen["grower"]) == ("shared", "baton")
    assert together[42].chosen["searched"] == tried
    assert sorted(grown) == sorted([42] * 36 + [1042, 123, 1123, 7, 1007])
    assert together[7].files != together[123].files
    grown.clear()
    assert trained(version, seeds=[7])[7] == together[7] and sorted(grown) == [7, 1007]
    assert trained(version, seeds=[42])[42] == together[42]


def test_a_search_that_older_code_stored_is_made_again(version, grown, monkeypatch):
    trained(version, seeds=[7])
    first = sorted(grown)
    grown.clear()
    monkeypatch.setitem(model_code.BASELINE_VERSIONS, "xgboost", 99)
    trained(version, seeds=[7])
    assert sorted(grown) == first and len(first) > 36


@pytest.mark.parametrize(("how", "searches"), [("grid", [1] * 36 + [2] * 36), ("stepwise", [42] * 11 + [1, 2])])
def test_the_other_searches_grow_what_was_foreseen(version, grown, how, searches):
    assert trained(version, seeds=[1, 2], options={"search": how})[2].chosen["search"] == how
    assert sorted(grown) == sorted([*searches, 1001, 1002])
    assert 0 <= fitting.most_fits(replace(fitting.FULL, search=how), 2) - len(grown) <= 2


def test_the_trees_are_the_same_with_any_number_of_cores(version, grown):
    def on(cores):
        with limited_to(Share(cores, gpu=False)):
            fits = trained(version, seeds=[42], options={"learning_rate": 0.3})
        shutil.rmtree(version / "runs")
        return fits

    assert on(1) == on(3)


@pytest.mark.parametrize(
    ("choices", "device", "expected"),
    [
        ({}, "cpu", "baton"),
        ({}, "cuda", "xgboost"),
        ({"quick": True}, "cpu", "xgboost"),
        ({"options": {"grower": "xgboost"}}, "cpu", "xgboost"),
    ],
)
def test_who_grows_the_trees(choices, device, expected):
    assert fitting.grower_name(RunSpec(model="xgboost", task="takeover", **choices), device) == expected


def test_an_option_fixes_a_setting_and_the_rest_are_searched(version, grown):
    chosen = trained(version, seeds=[1], options={"max_depth": 2, "learning_rate": 0.5, "search": "grid"})[1].chosen
    assert (chosen["search"], chosen["max_depth"], chosen["learning_rate"], len(chosen["searched"])) == (
        "grid",
        2,
        0.5,
        6,
    )
    assert chosen["val_loss"] and json.dumps(chosen)


@pytest.mark.parametrize(
    "options", [{"search": "all"}, {"grower": "fast"}, {"max_depth": 2.5}, {"learning_rate": "fast"}, {"context_s": 0}]
)
def test_a_wrong_option_is_named(version, options):
    with pytest.raises(UsageError, match=f"^{next(iter(options))} is "):
        trained(version, quick=True, options=options)


def test_trees_from_any_device_predict_on_the_cpu():
    features = np.random.default_rng(0).normal(size=(200, 3))
    table, fixed = Table(features, features[:, 0] > 0), {"objective": "binary:logistic", "max_bin": 16}
    with boosting.Grower(fixed | {"device": boosting.device()}, table, table, 10, 10) as grower:
        content = boosting.to_bytes(grower.grow({}, 0))
    assert b"cuda" not in content
    assert ((boosting.predict(content, features) > 0.5) == table.labels).mean() > 0.95


def test_the_tables_that_each_thread_of_a_gpu_gets_grow_the_same_trees():
    features = np.random.default_rng(0).normal(size=(400, 3))
    train, val = (Table(part, part[:, 0] > part[:, 1]) for part in np.split(features, 2))
    with boosting.Grower({"objective": "binary:logistic", "max_bin": 16, "device": "cpu"}, train, val, 9, 3) as grower:
        shared, grower.on_gpu = grower.grow({}, 0), True
        for fit in grower.side_by_side(lambda _: grower.grow({}, 0), range(3)):
            assert boosting.to_bytes(fit) == boosting.to_bytes(shared)


def test_depth_and_the_least_child_weight_are_chosen_together():
    found, _ = searched(search.stepwise, lambda point: 1 - 0.1 * (point["max_depth"] * point["min_child_weight"] == 8))
    assert (found["max_depth"], found["min_child_weight"]) == (8, 1)
