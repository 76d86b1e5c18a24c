import csv
import io
import shlex

import numpy as np
import polars as pl
import pytest

from baton_assets.viewer.places import in_folder
from baton_assets.viewer.scene import focus_on, scene_of
from baton_models.analysis.alarm import Alarm
from baton_models.analysis.averages import scores_before, signals_around
from baton_models.analysis.errors import find_errors, fold_alarms
from baton_models.analysis.importance import channel_importance
from baton_models.runs import RunSpec, load_model, scored_seed, train
from tests.homes import Cli
from tests.models.literal import random_scored

YAW = "tests.models.outside:YAW"


def test_errors_are_the_events_never_above_the_threshold_and_the_bursts_above_it():
    scored = random_scored(0, seconds=600, decimals=9)
    found = find_errors(scored, {0: Alarm(0.5, None, "")})
    highest = scored.filter(label=1).group_by("route_id", "event_s").agg(pl.max("score"))["score"]
    assert found.filter(kind="miss")["score"].to_list() == sorted(highest.filter(highest <= 0.5)) != []
    bursts = []
    for _, route in scored.filter(pl.col("score") > 0.5, label=0).group_by("route_id"):
        last_s = -np.inf
        for end_s, score in route["end_s", "score"].rows():
            bursts.append(score if end_s - last_s > 3 else max(score, bursts.pop()))
            last_s = end_s
    assert found.filter(kind="false_alarm")["score"].to_list() == sorted(bursts, reverse=True) != []


def test_false_alarms_exactly_a_horizon_apart_are_one_burst_on_any_clock():
    end_s = 5.3 + np.array([0, 3])
    assert np.diff(end_s) > 3
    same = {"route_id": "r", "horizon_s": 3.0, "label": 0, "event_s": np.nan, "score": 0.9}
    scored = pl.DataFrame({"window_id": ["a", "b"], "end_s": end_s, **same})
    assert find_errors(scored, {0: Alarm(0.5, None, "")})["kind"].to_list() == ["false_alarm"]


@pytest.mark.slow
def test_the_one_channel_that_a_model_reads_is_the_one_that_matters(version, bench):
    train(version, spec := RunSpec(model=YAW, task="takeover", quick=True, streams=["driver_state"]))
    ranked = channel_importance(bench, load_model(version, spec), bench.windows("takeover", sampling="continuous"))
    assert ranked["channel"][0] == "face_yaw" and ranked["auprc_drop"][0] > 0.2 and set(ranked["auprc_drop"][1:]) == {0}


@pytest.mark.slow
def test_each_error_is_a_step_from_its_picture_with_its_folds_threshold(version, bench, tmp_path):
    spec = RunSpec(model=YAW, task="takeover", quick=True, folds=3, streams=["driver_state"], options={"noise": 2})
    train(version, spec)
    baton, scored = Cli(tmp_path / "no home"), scored_seed(version, spec, "continuous")
    said = baton("errors", version, "--model", YAW, "--format", "csv", "--top", 2, "--budget", 50)
    rows = list(csv.DictReader(io.StringIO(said.out)))
    assert said.out.startswith("kind,window_id,score\n") and "face_yaw" in said.err
    windows = [scored.filter(part="test", window_id=row["window_id"]).row(0, named=True) for row in rows]
    assert [(row["kind"], one["label"]) for row, one in zip(rows, windows, strict=True)] == 2 * [("miss", 1)] + 2 * [
        ("false_alarm", 0)
    ]
    command = next(line for line in said.err.splitlines() if line.startswith("baton show"))
    assert baton(*shlex.split(command)[1:]).out.strip().endswith(".png")
    place = in_folder(bench.folder.__class__(version), windows[0]["window_id"])
    (runs,) = scene_of(place, focus_on(place, windows[0]["window_id"], None, None), spec.key, 50).scores.values()
    (line,) = runs.values()
    assert line["threshold"][0] == fold_alarms(scored, 50)[windows[0]["fold"]].threshold
    assert windows[0]["score"] in line["score"]


def test_signals_around_events_are_the_mean_of_their_rows(bench):
    events = bench.events().filter(~pl.col("time_s").is_between(70, 82), kind="takeover")
    found = signals_around(bench, events, ["face_yaw", "vEgo"], before_s=60, after_s=1)
    windows = events.select("route_id", window_id="route_id", end_s=pl.col("time_s") + 2e-6, task=pl.lit("takeover"))
    signals = bench.signals(windows, context_s=60)[:, :, bench.channels("takeover").index("face_yaw")]
    before = found.filter(pl.col("offset_s").is_between(-60, 0, "right"), channel="face_yaw")
    assert before["events"].to_list() == (~np.isnan(signals)).sum(axis=0).tolist() and before["events"].n_unique() > 1
    np.testing.assert_allclose(
        before["mean", "std"].to_numpy().T, [np.nanmean(signals, 0), np.nanstd(signals, 0)], atol=1e-5
    )


def test_scores_before_events_line_up_at_them(bench):
    windows = bench.windows("takeover", part=None, horizon=5, sampling="continuous")
    found = scores_before(bench, windows.with_columns(score=pl.col("end_s") - pl.col("event_s")), before_s=5)
    assert found["offset_s"].to_list() == [step / 2 for step in range(-10, 0)]
    assert (found["mean"] - found["offset_s"]).is_between(-1e-6, 0.5).all()
