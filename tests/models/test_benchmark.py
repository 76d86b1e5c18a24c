import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score

from baton_models import Benchmark
from baton_models.schema.channels import group
from baton_models.support.errors import BatonError, UsageError
from baton_models.tables import ACTIONS, RULES
from tests.models.conftest import uneven_drive


def shuffled(windows, count=60):
    return windows.sample(count, shuffle=True, seed=0)


def test_importing_is_light():
    code = """
import sys, baton_models.support.errors, baton_models.training.registry
assert not {"numpy", "polars"} & sys.modules.keys()
from baton_models import Benchmark
assert not {"torch", "dagster", "xgboost", "sklearn", "baton_assets"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_parts_share_no_contributor_and_add_up(bench):
    parts = [bench.windows("takeover", part) for part in ("train", "val", "test")]
    everything = bench.windows("takeover", part=None)
    assert sorted(pl.concat(parts)["window_id"]) == sorted(everything["window_id"])
    assert sum(part["contributor_id"].n_unique() for part in parts) == everything["contributor_id"].n_unique() == 20
    assert {"version", "window_id", "route_id", "task", "horizon_s", "sampling", "end_s", "label", "event_s"} <= {
        *everything.columns
    }
    chosen = bench.windows("handover", horizon=5, sampling="continuous").select("task", "horizon_s", "sampling", "part")
    assert chosen.unique().rows() == [("handover", 5, "continuous", "test")]


def test_signals_are_the_recordings_last_rows_in_the_order_given(bench):
    windows = shuffled(bench.windows("takeover", part=None, sampling="continuous"), 8)
    windows = pl.concat([windows, windows.head(1)])
    signals = bench.signals(windows)
    assert (signals.shape, signals.dtype) == ((9, 250, 51), np.float32)
    for window, signal in zip(windows.iter_rows(named=True), signals, strict=True):
        streams = uneven_drive(int(window["route_id"][1:], 16))
        rows = streams["driver_state"]
        before = np.searchsorted(rows["time_s"], window["end_s"] - np.arange(250, 0, -1) / 50 + 1e-6) - 1
        np.testing.assert_array_equal(
            signal[:, bench.channels("takeover").index("face_yaw")], rows["face_yaw"].to_numpy()[before]
        )
        assert (
            np.isnan(signal[:, bench.channels("takeover").index("leadOne_dRel")]).all() == streams["radar"].is_empty()
        )


def test_stored_and_computed_statistics_describe_the_signals(bench, version):
    windows = shuffled(pl.concat(bench.windows("handover", None, sampling=s) for s in ("sampled", "continuous")), 200)
    statistics, speed = bench.statistics(windows), bench.signals(windows)[:, :, 0]
    assert statistics["window_id"].equals(windows["window_id"]) and statistics.width == 1 + 51 * 7
    expected = [speed.mean(1), speed.std(1), speed.min(1), speed.max(1), speed[:, 0], speed[:, -1]]
    expected.append(np.polyfit(np.arange(250) / 50, speed.T, 1)[0])
    np.testing.assert_allclose(statistics[:, 1:8].to_numpy().T, expected, atol=1e-4)
    assert statistics["leadOne_dRel_mean"].has_nulls()
    shutil.rmtree(version / "statistics")
    assert Benchmark(version).statistics(windows).equals(statistics)


def test_stored_statistics_need_no_grid(bench, version):
    shutil.rmtree(version / "grid")
    windows = bench.windows("takeover")
    assert Benchmark(version).statistics(windows).equals(bench.statistics(windows))
    with pytest.raises(BatonError, match="incomplete copy"):
        Benchmark(version).signals(windows)


def test_no_wider_input_set_can_be_had(bench):
    takeover, anticipation, action = (bench.windows(task).head(2) for task in ("takeover", "anticipation", "action"))
    assert [bench.signals(windows).shape[2] for windows in (takeover, anticipation, action)] == [51, 45, 55]
    assert bench.signals(takeover, "no_dms").shape[2] == 37
    mixed = pl.concat([action.drop("label"), takeover, anticipation], how="diagonal")
    names = bench.statistics(mixed).columns
    assert len(names) == 1 + 45 * 7 and not {f"{name}_mean" for name in group("automation") + group("override")} & {
        *names
    }
    for windows, inputs in (
        (takeover, "full"),
        (takeover, "rule_free"),
        (anticipation, "leak_safe"),
        (mixed, "no_dms"),
    ):
        for read in (bench.signals, bench.statistics, bench.dataset):
            with pytest.raises(UsageError, match="give its label away"):
                read(windows, inputs)
    with pytest.raises(UsageError, match="lack task"):
        bench.signals(takeover.drop("task"))


def test_no_windows_give_empty_inputs(bench):
    none = bench.windows("takeover").clear()
    assert (bench.signals(none).shape, bench.statistics(none).shape) == ((0, 250, 51), (0, 358))
    assert bench.evaluate(none, [])["auprc"] is None


def test_a_subset_reads_only_its_routes(bench, version):
    route = bench.windows("takeover")["route_id"][0]
    for file in [file for folder in version.iterdir() if folder.is_dir() for file in folder.iterdir()]:
        if file.stem != route:
            file.unlink()
    subset = Benchmark(version, routes=[route])
    windows = subset.windows("takeover", part=None)
    assert windows.equals(bench.windows("takeover").filter(route_id=route))
    np.testing.assert_array_equal(subset.signals(windows), bench.signals(windows))
    with pytest.raises(UsageError, match="no route nope"):
        Benchmark(version, routes=["nope"])


def test_a_buffer_keeps_the_positives_that_end_that_long_before_the_onset(bench):
    assert bench.windows("anticipation", None, buffer=1).equals(bench.windows("anticipation", None))
    takeover = bench.windows("takeover", None)
    for buffer in (0, 0.5, 2):
        rows = takeover.select("end_s", "override_onset_s").rows()
        expected = [end for end, onset in rows if onset is None or end <= onset - buffer + 1e-6]
        assert bench.windows("anticipation", None, buffer=buffer)["end_s"].to_list() == expected
        assert len(expected) < len(rows)


def test_action_labels_in_both_forms(bench):
    single, multi = bench.windows("action"), bench.windows("action", multilabel=True)
    assert [ACTIONS[place] for place in bench.labels(single)] == single["label"].to_list()
    np.testing.assert_array_equal(bench.labels(multi), single.select(f"ml_{rule}" for rule in RULES).to_numpy())
    for perfect in (bench.labels(single), single["label"], np.eye(7)[bench.labels(single)]):
        assert bench.evaluate(single, perfect)["macro_f1"] == 1
    assert bench.evaluate(multi, bench.labels(multi))["macro_ap"] == 1


@pytest.mark.parametrize(
    "wrong",
    [
        {"task": "overtake"},
        {"part": "dev"},
        {"horizon": 2},
        {"scheme": "x"},
        {"scheme": None},
        {"sampling": "all"},
        {"buffer": 1},
        {"multilabel": True},
    ],
)
def test_a_wrong_choice_is_refused(bench, wrong):
    with pytest.raises(UsageError):
        bench.windows(**{"task": "takeover"} | wrong)


def test_an_unusable_scheme_gives_its_reason(bench, version):
    Benchmark(version).folder.write_info(
        bench.info.model_copy(update={"unusable_schemes": {"cross_driver": "too few"}})
    )
    with pytest.raises(BatonError, match=r"cross_driver: too few.*random"):
        Benchmark(version).windows("takeover")
    assert len(Benchmark(version).windows("takeover", part=None, scheme=None)) == len(bench.windows("takeover", None))


def test_evaluate_scores_test_at_thresholds_from_val(bench):
    windows = bench.windows("takeover", part=None).remove(part="train").sample(fraction=1, shuffle=True, seed=0)
    scores = bench.statistics(windows)["face_yaw_last"]
    result, test = bench.evaluate(windows, scores), windows["part"] == "test"
    assert result["auprc"] == pytest.approx(average_precision_score(windows["label"].filter(test), scores.filter(test)))
    assert result["f1_threshold"] in scores.filter(windows["part"] == "val").cast(pl.Float64)
    assert result.about["version"] == "v1" and "auprc" in str(result)
    alone = bench.evaluate(windows.filter(test), windows.select("window_id", score=scores).filter(test).reverse())
    assert (alone["auprc"], alone["f1"]) == (result["auprc"], None)


def test_evaluate_refuses_what_it_cannot_score_rightly(bench):
    windows = bench.windows("takeover")
    scores = np.zeros(len(windows))
    with pytest.raises(ValueError, match="shape"):
        bench.evaluate(windows, scores[1:])
    with pytest.raises(ValueError, match=f"1 not a finite number: {windows['window_id'][0]}"):
        bench.evaluate(windows, np.append(np.nan, scores[1:]))
    with pytest.raises(UsageError, match="twice"):
        bench.evaluate(pl.concat([windows, windows]), np.tile(scores, 2))
    mixed = pl.concat([windows, bench.windows("handover")])
    with pytest.raises(UsageError, match="mix"):
        bench.evaluate(mixed, np.zeros(len(mixed)))


def test_windows_whose_times_were_rounded_are_refused_and_boolean_labels_are_not(bench):
    windows = bench.windows("takeover")
    scores = np.arange(len(windows))
    for use in (bench.signals, bench.statistics, bench.road, lambda given: bench.evaluate(given, scores)):
        with pytest.raises(UsageError, match="end_s has lost precision"):
            use(windows.cast({"end_s": pl.Float32}))
    assert dict(bench.evaluate(windows.cast({"label": pl.Boolean}), scores)) == dict(bench.evaluate(windows, scores))


@pytest.mark.parametrize(
    "choice", [{"task": "takeover"}, {"task": "handover", "part": None, "scheme": "random"}, {"task": "action"}]
)
def test_a_result_says_when_it_is_not_the_benchmarks(bench, choice):
    def marks(bench, windows):
        scores = windows["label"].to_numpy() if choice["task"] == "action" else np.arange(len(windows))
        return {"subset", "own_labels"} & set(bench.evaluate(windows, scores).about)

    windows = bench.windows(**choice).remove(part="train")
    assert marks(bench, windows) == set()
    assert marks(bench, windows[::2]) == {"subset"}
    assert marks(bench, windows.with_columns(pl.col("label").shuffle(0))) == {"own_labels"}
    narrow = Benchmark(bench.folder.path, windows.filter(part="test")["route_id"][0])
    assert marks(narrow, narrow.windows(**choice).remove(part="train")) == {"subset"}


def test_pandas_scores_go_by_their_window_ids_and_column_names(bench):
    pd = pytest.importorskip("pandas")
    windows = bench.windows("takeover")
    scores = pd.Series(windows["label"].to_numpy(), pd.Index(windows["window_id"].to_list(), name="window_id"))
    ranked = scores.sort_values()
    for given in (
        ranked,
        ranked.rename("score").reset_index(),
        ranked.to_frame("score"),
        scores.reset_index(drop=True),
    ):
        assert bench.evaluate(windows, given)["auroc"] == 1
    windows = bench.windows("action")
    table = pd.DataFrame({action: (windows["label"] == action).to_numpy() for action in sorted(ACTIONS)})
    assert bench.evaluate(windows, table)["accuracy"] == 1
