import csv
import io
import json
import re
import shutil

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score

from baton_assets.cli import main
from baton_assets.cli.results import print_results
from baton_models.runs import RunSpec, score, scored_seeds, stored_specs, train
from baton_models.tables import RULES
from baton_models.training import model_code
from tests.models import outside

pytestmark = pytest.mark.slow


@pytest.fixture
def baton(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def rows(bench):
    windows = bench.windows("takeover", part=None)
    return windows.with_columns(score=bench.statistics(windows)["face_yaw_last"].cast(pl.Float64).round(3) - 1)


@pytest.fixture
def evaluate(baton, built, tmp_path):
    def run(content, *options, task="takeover"):
        text = content if isinstance(content, str) else content.select("window_id", "score").write_csv()
        (tmp_path / "p[1].csv").write_text(text)
        return baton("evaluate", built, tmp_path / "p[1].csv", "--task", task, "--format", "csv", *options)

    return run


@pytest.fixture(scope="module")
def trained(built, tmp_path_factory):
    version = shutil.copytree(built, tmp_path_factory.mktemp("trained") / "v1")
    for model, task, quick in (
        ("base_rate", "takeover", False),
        ("base_rate", "handover", True),
        ("lr", "takeover", True),
    ):
        spec = RunSpec(model=model, task=task, quick=quick)
        train(version, spec)
        score(version, spec)
    return version


def table(out):
    return {row["metric"]: row for row in csv.DictReader(io.StringIO(out))}


def test_csv_has_a_row_per_metric_and_val_is_optional(evaluate, rows):
    test = rows.filter(part="test")
    code, out, err = evaluate(test.reverse())
    assert code == 0 and out.startswith("metric,value,low,high\n") and len(table(out)) == out.count("\n") - 1
    auprc = table(out)["auprc"]
    assert float(auprc["value"]) == pytest.approx(average_precision_score(test["label"], test["score"]))
    assert float(auprc["low"]) <= float(auprc["value"]) <= float(auprc["high"])
    assert table(out)["f1"]["value"] == "" and "no val predictions" in err and "v1, revision 1, simulated" in err
    with_val = table(evaluate(rows.filter(pl.col("part") != "train"))[1])
    assert with_val["auprc"] == auprc and float(with_val["f1"]["value"]) > 0.5


def test_every_fault_is_named_at_once(evaluate, rows):
    ids = rows.filter(part="test")["window_id"]
    lines = [f"{ids[1]},0.5", f"{ids[2]},high", f"{ids[3]},", f"{ids[4]},inf", "stranger,1", f"{ids[1]},0.5"]
    code, out, err = evaluate("\n".join(["window_id,score", *lines, *(f"{one},0" for one in ids[5:])]))
    assert (code, out) == (1, "") and "p[1].csv" in err
    for fault in (
        f"1 missing: {ids[0]}",
        "1 extra: stranger",
        f"1 repeated: {ids[1]}",
        f"3 not a finite number: {', '.join(ids[2:5])}",
    ):
        assert fault in err


def test_the_likely_cause_is_named(evaluate, rows):
    assert "train part" in evaluate(rows)[2]
    assert "--sampling is continuous" in evaluate(rows.filter(part="test"), "--sampling", "continuous")[2]
    assert "--task" in evaluate(rows.filter(part="test"), task="handover")[2]
    assert "missing" in evaluate(pl.concat([rows.filter(part="test"), rows.filter(part="val").head(3)]))[2]
    assert "no column score" in evaluate("window_id,value\na,1\n")[2]


def test_a_subset_is_scored_only_when_stated(evaluate, rows):
    test = rows.filter(part="test")
    route = test["route_id"][0]
    own = test.filter(route_id=route)
    assert evaluate(own)[0] == 1 and evaluate(own[1:], "--route", route)[0] == 1
    assert "no row is for a test window" in evaluate(own.clear(), "--subset")[2]
    assert evaluate(own, "--route", rows.filter(part="train")["route_id"][0])[0] == 2
    for code, out, err in (
        evaluate(own, "--subset"),
        evaluate(own, "--route", route),
        evaluate(test, "--route", route),
    ):
        assert code == 0 and f"A subset: {len(own)} of {len(test)}" in err
        assert float(table(out)["auprc"]["value"]) == pytest.approx(average_precision_score(own["label"], own["score"]))


def test_a_spreadsheets_file_and_parquet_give_the_clean_files_result(evaluate, baton, built, rows, tmp_path):
    test = rows.filter(part="test")
    clean = evaluate(test)[1]
    saved = "\ufeffMy results\r\n\r\nScore;Window ID\r\n" + "".join(
        f"{str(s).replace('.', ',')};{w}\r\n;\r\n" for w, s in test.select("window_id", "score").rows()
    )
    assert evaluate(saved)[1] == clean
    test.rename({"score": "Score"}).write_parquet(tmp_path / "p.pq")
    assert baton("evaluate", built, tmp_path / "p.pq", "--task", "takeover", "--format", "csv")[1] == clean
    (tmp_path / "p.pq").write_bytes((tmp_path / "p.pq").read_bytes()[:99])
    assert "not a readable Parquet" in baton("evaluate", built, tmp_path / "p.pq", "--task", "takeover")[2]
    assert baton("evaluate", built, tmp_path / "none.csv", "--task", "takeover")[0] == 2


def test_actions_come_as_names_or_as_scores(evaluate, bench):
    windows = bench.windows("action")
    named = windows.select("window_id", pl.col("label").str.to_uppercase()).write_csv()
    assert table(evaluate(named, task="action")[1])["macro_f1"]["value"] == "1.0"
    assert "no action's name" in evaluate(named.replace("BRAKING", "SKIDDING"), task="action")[2]
    rules = windows.select("window_id", *(pl.col(f"ml_{rule}").cast(pl.Int8).alias(rule) for rule in RULES))
    assert table(evaluate(rules.write_csv(), "--multilabel", task="action")[1])["macro_ap"]["value"] == "1.0"


def test_a_runs_stored_predictions_score_as_the_run(baton, trained):
    spec = RunSpec(model="lr", task="takeover", quick=True)
    file = trained / "runs" / spec.key / "seed-42" / "continuous.parquet"
    found = json.loads(
        baton("evaluate", trained, file, "--task", "takeover", "--sampling", "continuous", "--format", "json")[1]
    )
    stored = score(trained, spec).filter(part="test", sampling="continuous", seed=42)
    assert [(row["metric"], row["value"], row["low"]) for row in found] == stored.select(
        "metric", "value", "low"
    ).rows()
    assert (found[0]["version"], found[0]["simulated"], found[0]["sampling"]) == ("v1", True, "continuous")


def test_compare_takes_names_keys_and_files(baton, trained, rows, tmp_path):
    code, out, _ = baton("compare", trained, "lr", "base_rate")
    assert code == 0 and "a is better" in out and "-quick" in out and max(map(len, out.splitlines())) <= 100
    test = rows.filter(part="test")
    test.select("window_id", "score").write_csv(tmp_path / "mine.csv")
    key = RunSpec(model="base_rate", task="takeover").key
    auprc = table(baton("compare", trained, key, tmp_path / "mine.csv", "--format", "csv")[1])["auprc"]
    expected = test["label"].mean() - average_precision_score(test["label"], test["score"])
    assert float(auprc["difference"]) == pytest.approx(expected) and float(auprc["high"]) < 0
    assert "includes 0" in baton("compare", trained, "lr", "lr")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lr", "xgboost"], "neither a file nor a run"),
        (["base_rate", "base_rate"], "handover, takeover"),
        (["lr", "base_rate", "--task", "handover"], "lr has no run on these windows"),
        (
            [
                "lr-takeover-leak_safe-cross_driver-h3-sampled-quick",
                "base_rate-handover-leak_safe-cross_driver-h3-sampled-quick",
            ],
            "no task in common",
        ),
    ],
)
def test_compare_refuses_what_is_not_comparable(baton, trained, arguments, message):
    code, _, err = baton("compare", trained, *arguments)
    assert code == 2 and message in err


def test_the_results_table_says_what_it_shows_and_cuts_no_number(trained, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    print_results(trained, [*stored_specs(trained), RunSpec(model="xgboost", task="takeover")])
    out = capsys.readouterr().out
    for words in ("v1, revision 1, simulated", "leak_safe", "sampled", "continuous", "lr (quick)", "mean little"):
        assert words in out
    lr = score(trained, RunSpec(model="lr", task="takeover", quick=True)).filter(metric="auprc", part="test", seed=42)
    assert re.findall(r"lr \(quick\) +(\S+)", out) == [f"{value:.3f}" for value in lr["value"]]
    assert max(map(len, out.splitlines())) <= 80 and "xgboost" not in out


def test_any_buffer_implies_anticipation(baton, version):
    code, out, _ = baton("train", version, "--model", "base_rate", "--quick", "--buffer", 0)
    assert code == 0 and "anticipation, horizon 3 s, buffer 0 s" in out


def test_a_file_is_marked_and_wins_on_continuous_windows_only(baton, trained, bench, tmp_path):
    both = pl.concat(bench.windows("takeover", sampling=sampling) for sampling in ("sampled", "continuous"))
    noise = np.random.default_rng(0).normal(0, 0.7, len(both))
    both.select("window_id", score=pl.col("label") + noise).write_csv(file := tmp_path / "mine.csv")
    out = " ".join(baton("compare", trained, file, "base_rate", "--task", "takeover")[1].split())
    assert "mine.csv (unchecked)" in out and "no winner is named" in out and "is better" not in out
    assert (
        "a is better"
        in baton("compare", trained, file, "base_rate", "--task", "takeover", "--sampling", "continuous")[1]
    )
    ended = both.filter(sampling="continuous")
    ended.select("window_id", score=pl.col("label") / 2 + (outside.gap_s(ended, -1) > 1)).write_csv(file)
    out = baton("compare", trained, file, "base_rate", "--task", "takeover", "--sampling", "continuous")[1]
    assert "Sign of a shortcut" in out and "is better" not in out


@pytest.mark.parametrize("write", ["write_csv", "write_parquet"])
def test_windows_saved_with_a_column_of_predictions_are_ambiguous(baton, built, bench, tmp_path, write):
    getattr(bench.windows("action").with_columns(prediction=pl.lit("Cruising")), write)(tmp_path / "p")
    code, out, err = baton("evaluate", built, tmp_path / "p", "--task", "action")
    assert (code, out) == (1, "") and "ambiguous" in err


def test_folds_from_training_to_a_file_and_to_latex(baton, version, bench, tmp_path, monkeypatch):
    call = ("train", version, "--task", "takeover", "--quick", "--folds", 3, "--model")
    out = baton(*call, "tests.models.outside:YAW", "--option", "noise=9", "--option", "noise=0")[1]
    assert "in 3 folds" in out and "val AUPRC" in out and "noise=0 in 3 of 3 fits" in out
    assert baton(*call, "base_rate")[0] == 0 and baton(*call, "base_rate", "--scheme", "within_driver")[0] == 2
    sides = ("compare", version, "tests.models.outside:YAW", f"base_rate@{version}")
    found = table(baton(*sides, "--format", "csv")[1])
    assert found["contributors"]["a"] == "20.0" and float(found["auprc"]["low"]) > 0
    monkeypatch.setitem(model_code.BASELINE_VERSIONS, "base_rate", 99)
    latex = baton(*sides, "--format", "latex")[1]
    assert r"base\_rate (quick, 3 folds, older code) &" in latex and "simulated" in latex
    assert f"{float(found['auprc']['difference']):+.3f} ({float(found['auprc']['low']):+.3f} to" in latex
    (scored,) = scored_seeds(version, next(spec for spec in stored_specs(version) if spec.tuned), "sampled")
    for rows, f1 in ((scored, found["f1"]["a"]), (scored.filter(part="test").drop("fold"), "")):
        rows.write_csv(tmp_path / "p.csv")
        again = table(
            baton("evaluate", version, tmp_path / "p.csv", "--task", "takeover", "--folds", 3, "--format", "csv")[1]
        )
        assert (again["auprc"]["value"], again["f1"]["value"]) == (found["auprc"]["a"], f1)
    assert "say --folds" in baton("evaluate", version, tmp_path / "p.csv", "--task", "takeover")[2]
