"""Each model on planted signals, on shuffled labels, and with the held-out routes taken away."""

import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score

from baton_models import Benchmark
from baton_models.baselines import baton_plus
from baton_models.model_lookup import baseline_names
from baton_models.store.feature_tables import to_frame, to_values
from baton_models.support.files import read_table, write_table
from baton_models.training.registry import find_model
from baton_models.trees import fitting
from tests.models.baselines.planted import CARRIERS, CUES, auroc_by_carrier, examples, fitted, job, predict, shuffled

torch = pytest.importorskip("torch")

from baton_models.neural import classifier, world_features
from baton_models.neural.hardware import device

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("small_steps")]

ALL = "video_road,video_cabin,pose"
VIDEO = ("video_road", "video_cabin")
READS = {
    "gru": (ALL, CARRIERS),
    "tcn": (ALL, CARRIERS),
    "transformer": (ALL, CARRIERS),
    "rg_hbt_q": (ALL, CARRIERS),
    "di_rg_hbt_q": (ALL, set(CARRIERS) - {"face_yaw"}),
    "lcat": (None, set(CARRIERS) - {"steeringTorque"}),
    "lcat_distilled": (None, set(CARRIERS) - {"steeringTorque"}),
    "lcat_privileged": (None, set(CARRIERS) - {"steeringTorque"}),
    "late_fusion": (None, (*CUES, *VIDEO)),
    "latent_wm": (None, VIDEO),
    "baton_wm": (None, (*CUES, "pose")),
    "baton_plus": (ALL, CARRIERS),
}
"""The features that each model is given, and the streams whose cue it must then find."""


def test_every_baseline_is_tested():
    assert {*READS, "base_rate", "lr", "xgboost", "openpilot"} == set(baseline_names())


@pytest.mark.parametrize("model", READS)
def test_it_finds_the_cue_in_each_stream_that_it_reads_and_in_no_other(planted, model):
    features, reads = READS[model]
    fit, test = fitted(planted, model, features)
    found = auroc_by_carrier(test, predict(fit, test))
    assert {name: auroc for name, auroc in found.items() if name in reads and auroc < 0.8} == {}
    unread = {"pose"} if model == "latent_wm" else set(CARRIERS) - set(reads)
    assert {name: found[name] for name in unread if found[name] > 0.75} == {}


@pytest.mark.parametrize("model", READS)
def test_it_is_blind_to_what_follows_a_window(planted, version, model):
    fit, test = fitted(planted, model, READS[model][0])
    route_id, cut_s = test.windows["route_id"][0], 44.0
    windows = test.windows.filter(pl.col("end_s").is_between(cut_s - 2, cut_s + 2), route_id=route_id)
    changed = Benchmark(version)
    changed.folder.file("statistics", route_id).unlink()
    grid = changed.folder.file("grid", route_id)
    write_table(grid, read_table(grid).with_columns(pl.all() + (pl.int_range(pl.len()) >= 50 * cut_s).cast(pl.Int8)))
    for name in changed.features():
        rows = read_table(file := changed.folder.file(f"features/{name}", route_id))
        time_s = rows["time_s"].to_numpy()
        write_table(file, to_frame(name, time_s, to_values(rows) + 9 * (time_s > cut_s)[:, None]))
    before, after = (predict(fit, replace(test, bench=bench, windows=windows)) for bench in (planted, changed))
    early = (windows["end_s"] <= cut_s).to_numpy()
    assert early.sum() == 5 and np.array_equal(before[early], after[early])
    assert not np.array_equal(before[~early], after[~early])


@pytest.mark.parametrize("model", READS)
def test_on_shuffled_labels_it_stays_at_the_base_rate_and_it_needs_no_test_route(planted, version, model, monkeypatch):
    """The test routes' tables are gone while it is fitted, so whatever reached for their windows would fail."""
    monkeypatch.setattr(classifier, "QUICK", replace(classifier.QUICK, epochs=2))
    held_out = planted.windows("action")["route_id"].unique()
    for route_id in held_out:
        for file in version.rglob(f"{route_id}.parquet"):
            # A feature's width is read from whichever file comes first.
            is_feature = file.parent.parent.name == "features"
            write_table(file, read_table(file).clear()) if is_feature else file.unlink()
    one = job(Benchmark(version), model, options={"context_s": 2} if "lcat" in model else {})
    one = replace(one, train=shuffled(one.train.at_most(400)), val=shuffled(one.val))
    test = examples(planted, one.spec, "test")
    scores = predict(find_model(model).fit(one), test)
    assert average_precision_score(test.labels, scores) < test.labels.mean() + 0.2


@pytest.mark.parametrize("model", ["gru", "latent_wm", "baton_plus"])
def test_val_only_selects(planted, version, model, monkeypatch):
    """With one epoch or tree there is nothing to select, so other val routes must give the same files."""
    for module in (classifier, world_features):
        monkeypatch.setattr(module, "QUICK", replace(module.QUICK, epochs=1))
    for module in (fitting, baton_plus):
        monkeypatch.setattr(module, "QUICK", replace(module.QUICK, max_trees=1))
    other = Benchmark(version)
    donor = planted.windows("action")["route_id"][0]
    for route_id in planted.windows("action", "val")["route_id"].unique():
        for table in ("grid", "statistics", *(f"features/{name}" for name in other.features())):
            shutil.copy(other.folder.file(table, donor), other.folder.file(table, route_id))
    jobs = (job(bench, model, options={"features": ALL}) for bench in (planted, other))
    a, b = (find_model(model).fit(replace(one, train=one.train.at_most(300))) for one in jobs)
    assert a.chosen != b.chosen
    if device().type == "cpu":
        assert a.files == b.files


def test_baton_wm_reads_the_world_model_for_handovers_and_pose_for_takeovers(planted):
    needs = {
        task: find_model("baton_wm").needs(job(planted, "baton_wm", task).spec) for task in ("handover", "takeover")
    }
    assert needs == {"handover": VIDEO, "takeover": ("pose",)}
    one = job(planted, "baton_wm", options={"blocks": "statistics, latent_wm"})
    test = examples(planted, one.spec, "test")
    found = auroc_by_carrier(test, predict(find_model("baton_wm").fit(one), test))
    assert min(found[name] for name in (*CUES, *VIDEO)) > 0.8 > found["pose"]


@pytest.mark.parametrize("multilabel", [False, True])
def test_a_network_learns_the_actions(planted, multilabel, monkeypatch):
    monkeypatch.setattr(classifier, "QUICK_WINDOWS", 1500)
    scores = {}
    for model in ("base_rate", "transformer"):
        one = job(planted, model, "action", multilabel=multilabel)
        test = examples(planted, one.spec, "test").at_most(500)
        found = planted.evaluate(test.windows, find_model(model).predict(find_model(model).fit(one), test.blind()))
        scores[model] = found["macro_ap" if multilabel else "macro_f1"]
    assert scores["transformer"] > scores["base_rate"] + 0.05


def test_a_hidden_stream_takes_its_cue_with_it(planted):
    fit, test = fitted(planted, "rg_hbt_q", ALL)
    found = auroc_by_carrier(test, predict(fit, replace(test, hidden=("video_road",))))
    assert found["video_road"] < 0.75 < min(found["video_cabin"], found["vEgo"])


def test_late_fusion_trusts_whichever_is_better_on_val():
    from baton_models.baselines.late_fusion import best_share

    labels = np.arange(200) % 2
    good, noise = 0.5 + 0.01 * labels, np.random.default_rng(0).random(200)
    assert (best_share(labels, good, noise), best_share(labels, noise, good)) == (0, 1)
