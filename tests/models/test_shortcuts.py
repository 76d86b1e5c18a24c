"""The list of windows gives labels away. A model that uses it fails, and a file that does is told."""

import numpy as np
import polars as pl
import pytest

from baton_models.loader.shortcuts import shortcut_signs
from baton_models.runs import RunSpec, load_model, stored_specs, train
from baton_models.support.errors import BatonError, UsageError
from tests.models import outside

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("model", ["ROLLING", "ROW_MEAN", "TIE_BREAKER", "LAST_OF_RUN", "PER_ROUTE"])
def test_a_model_whose_score_depends_on_other_windows_is_not_stored(version, model):
    with pytest.raises(BatonError, match="depends on which other windows"):
        train(version, RunSpec(model=f"tests.models.outside:{model}", task="takeover", quick=True))
    assert stored_specs(version) == [] and not list(version.glob("runs/**/*.parquet"))


def test_rounding_that_varies_with_the_batch_is_no_shortcut(version):
    train(version, spec := RunSpec(model="tests.models.outside:ROUNDED", task="takeover", quick=True))
    assert stored_specs(version) == [spec]


@pytest.mark.parametrize(("model", "what"), [("PEEK_FIT", "the test part"), ("PEEK_PREDICT", "windows or events")])
def test_a_model_cant_look_the_answers_up(version, model, what):
    with pytest.raises(BatonError, match=f"asked for {what}"):
        train(version, RunSpec(model=f"tests.models.outside:{model}", task="takeover", quick=True))


@pytest.mark.parametrize(
    ("sampling", "cheat", "sign"),
    [
        ("sampled", outside.rolling_sum, "rises from the first window"),
        ("sampled", lambda windows, _: -outside.gap_s(windows, -1), "falls at the last"),
        ("sampled", lambda one, _: -np.minimum(outside.gap_s(one, 1), outside.gap_s(one, -1)), "without any signal"),
        ("continuous", lambda windows, honest: honest + (outside.gap_s(windows, -1) > 1), "Where a recording ends"),
    ],
)
def test_finished_scores_are_probed_for_both_shortcuts(bench, sampling, cheat, sign):
    windows = bench.windows("takeover", part=None, scheme=None, sampling=sampling)
    for seed in range(5):
        honest = 1 / (1 + np.exp(-np.random.default_rng(seed).normal(windows["label"].to_numpy())))
        assert shortcut_signs(bench.folder, bench.info.recipe.windows, windows.with_columns(score=honest)) == []
    assert sign in bench.evaluate(windows, cheat(windows, honest)).about["shortcut"]


def test_what_would_be_scored_as_something_else_is_refused(bench):
    every = bench.windows("takeover", part=None)
    with pytest.raises(UsageError, match="only test would be scored"):
        bench.evaluate(every, np.zeros(len(every)))
    test = every.filter(part="test")
    with pytest.raises(UsageError, match="label is 0 or 1"):
        bench.evaluate(test.with_columns(label=(pl.col("event_s") - pl.col("end_s")).fill_null(0)), np.zeros(len(test)))
    actions = bench.windows("action")
    with pytest.raises(BatonError, match=r"ambiguous.*prediction"):
        bench.evaluate(actions, actions.with_columns(prediction=pl.lit("Cruising")))
    assert bench.evaluate(actions, actions.with_columns(label=pl.lit("Cruising")))["macro_f1"] < 0.5


def test_a_stored_model_opens_by_its_key_and_refuses_windows_of_another_length(version, bench):
    train(version, spec := RunSpec(model="lr", task="takeover", quick=True))
    model = load_model(version, spec.key)
    assert model.spec == spec and len(repr(model)) < 300
    with pytest.raises(UsageError, match=spec.key):
        load_model(version, "lr-handover")
    longer, recipe = type(bench)(version), bench.info.recipe
    recipe = recipe.model_copy(update={"windows": recipe.windows.model_copy(update={"length_s": 20.0})})
    longer.info = bench.info.model_copy(update={"recipe": recipe})
    with pytest.raises(UsageError, match=r"length_s = 5\.0, and v1 has 20\.0"):
        model.predict(longer, bench.windows("takeover").filter(pl.col("end_s") > 100))
