import shutil

import polars as pl
import pytest

from baton_models import Benchmark, RunSpec, runs
from baton_models.model_lookup import baseline_names
from baton_models.studies import text
from baton_models.studies.catalogue import STUDIES, Line, Study
from baton_models.studies.cells import cells
from baton_models.studies.running import plan_studies, run_studies, run_study
from baton_models.studies.table import STUDY
from baton_models.support.errors import BatonError
from tests.defs.seeing import launch
from tests.drives import device
from tests.homes import Cli

pytestmark = pytest.mark.slow

TAKEOVER = (Line("takeover", {"task": "takeover"}),)
PRIOR, TREES = Line("prior & co_1", {"model": "base_rate"}), Line("trees", {"model": "xgboost"})
POSE = Line("with pose", {"model": "baton_wm"})


@pytest.fixture
def declare(monkeypatch):
    def declare(*rows, columns=TAKEOVER, **more):
        monkeypatch.setitem(STUDIES, "tiny", Study("Tiny", rows, columns, **more))

    return declare


def cell(table, row, metric="auprc", sampling="continuous"):
    return table.filter(row=row, metric=metric, sampling=sampling).row(0, named=True)


@pytest.mark.parametrize("name", STUDIES)
def test_every_cell_names_its_own_valid_run(planted, name):
    pytest.importorskip("torch")
    study = STUDIES[name]
    named = [(one.spec(planted, quick=False), one.row.hidden, one.column.part) for one in cells(study)]
    assert len(set(named)) == len(named)
    assert study.against in (None, *(row.label for row in study.rows))
    assert {len(spec.seeds) for spec, *_ in named} == {10 if name == "no_dms" else 3}
    assert {one.spec(planted, quick=True).seeds for one in cells(study)} == {(42,)}


def test_the_studies_hold_every_baseline():
    held = {row.choices["model"] for name in ("main", "openpilot") for row in STUDIES[name].rows}
    assert held == set(baseline_names())


def test_a_study_shows_its_runs_scores_and_trains_nothing_twice(version, declare, capsys):
    declare(PRIOR, TREES, against=PRIOR.label)
    outcome = run_study(version, "tiny", quick=True)
    written = [file.read_bytes() for file in outcome.files]
    assert capsys.readouterr().err.count("Fitting") == 2 and not outcome.faults

    table = pl.read_parquet(outcome.files[0])
    trees, prior = cell(table, "trees"), cell(table, PRIOR.label)
    metrics = runs.score(version, RunSpec(model="xgboost", task="takeover", quick=True))
    own = metrics.filter(pl.col("seed").is_null(), metric="auprc", part="test", sampling="continuous")
    assert table.schema == STUDY.schema
    assert (trees["value"], trees["low"], trees["high"]) == own.select("value", "low", "high").row(0)
    assert trees["difference"] == pytest.approx(trees["value"] - prior["value"]) and trees["difference_low"] > 0

    markdown, latex = (content.decode() for content in written[1:])
    assert f"| trees | {trees['value']:.3f} / " in markdown and "(v1, revision 1, simulated, quick)" in markdown
    assert rf"prior \& co\_1 & {prior['value']:.3f} / " in latex
    assert all("simulated" in line for line in latex.splitlines() if line.startswith(r"\caption"))

    again = run_study(version, "tiny", quick=True)
    assert "Fitting" not in capsys.readouterr().err
    assert [file.read_bytes() for file in again.files] == written


def test_studies_share_their_runs_and_the_headline_rows_come_first(version, declare, monkeypatch, capsys):
    declare(Line("lr", {"model": "lr"}), PRIOR)
    monkeypatch.setitem(STUDIES, "next", Study("Next", (TREES, PRIOR), TAKEOVER))
    assert [task.spec.model for task in plan_studies(version, ["tiny", "next"], True).tasks] == [
        "base_rate",
        "lr",
        "xgboost",
    ]
    assert not (version / "runs").exists()
    outcomes = run_studies(version, ["tiny", "next"], quick=True)
    assert next(outcomes).files[0].exists() and capsys.readouterr().err.count("Fitting") == 2
    assert next(outcomes).name == "next" and capsys.readouterr().err.count("Fitting") == 1
    assert not plan_studies(version, ["tiny", "next"], True).tasks


def test_it_says_which_rows_it_left_out_and_why(version, declare):
    shutil.rmtree(version / "features" / "pose")
    columns = (*TAKEOVER, Line("far", {"task": "takeover", "horizon_s": 5}))
    declare(PRIOR, POSE, Line("forecast", {"model": "openpilot"}), columns=columns)
    outcome = run_study(version, "tiny", quick=True)
    markdown = outcome.files[1].read_text()
    assert not outcome.faults
    assert "because the version has no pose feature: with pose (takeover)." in markdown
    assert "has what openpilot reads: forecast: forecast (takeover)." in markdown
    assert "because the version has no horizon of 5 s: far." in markdown
    assert "| with pose | left out" in markdown


def test_a_study_with_nothing_to_show_is_still_written(version, declare):
    declare(Line("forecast", {"model": "openpilot"}), PRIOR, against="forecast", identical=True)
    outcome = run_study(version, "tiny", quick=True)
    assert outcome.table["metric"].is_null().all()
    assert "because forecast has no score to compare with" in outcome.files[1].read_text()


@pytest.mark.parametrize("identical", [False, True])
def test_rows_on_different_routes_are_named_or_cut_to_the_same(version, declare, identical):
    (version / "features" / "pose" / f"{Benchmark(version).windows('takeover')['route_id'][0]}.parquet").unlink()
    declare(PRIOR, POSE, against=POSE.label, identical=identical)
    table = run_study(version, "tiny", quick=True).table
    assert (cell(table, PRIOR.label, "windows")["value"] == cell(table, POSE.label, "windows")["value"]) == identical
    assert any("fewer routes" in note and POSE.label in note for note in text.notes(table)) != identical


def test_a_failed_cell_stops_no_other_and_a_variant_settles_it(version, declare):
    shutil.copytree(version / "features" / "pose", version / "features" / "pose.a")
    (version / "features" / "pose").rename(version / "features" / "pose.b")
    declare(POSE, PRIOR)
    outcome = run_study(version, "tiny", quick=True)
    assert "several variants" in outcome.faults[0] and cell(outcome.table, PRIOR.label)["value"] > 0
    assert not run_study(version, "tiny", quick=True, variants=("pose.b",)).faults


def test_a_stream_is_hidden_from_the_trained_model_itself(version, declare, capsys):
    pytest.importorskip("torch")
    choices = {"model": "gru", "streams": (), "options": {"features": "pose"}, "sampling": "continuous"}
    declare(Line("all", choices), Line("none", choices, hidden=("pose",)))
    table = run_study(version, "tiny", quick=True).table
    assert capsys.readouterr().err.count("Fitting") == 1
    assert cell(table, "none", "auroc")["value"] == pytest.approx(0.5, abs=0.01)
    assert cell(table, "all", "auprc")["value"] > cell(table, "none", "auprc")["value"] + 0.05


def test_a_refusing_guard_ends_the_study(version, declare):
    def guard():
        raise BatonError("withdrawn")

    declare(PRIOR, TREES)
    with pytest.raises(BatonError, match="withdrawn"):
        run_study(version, "tiny", True, guard)
    assert not (version / "runs").exists()


def test_the_command_runs_it_as_an_asset_and_a_withdrawal_renews_its_tables(frozen, declare):
    declare(PRIOR, POSE)
    out = frozen("study", "tiny", "v1", "--quick").out
    assert PRIOR.label in out and "has no pose feature: with pose" in out
    tables = frozen.path / "versions/v1/runs/studies"
    shutil.rmtree(tables)
    result = launch(frozen, "study", "v1", studies={"names": ["tiny"]})
    assert PRIOR.label in result.asset_materializations_for_node("studies")[0].metadata["tiny"].value
    assert sorted(file.name for file in tables.iterdir()) == ["tiny-quick.md", "tiny-quick.parquet", "tiny-quick.tex"]
    frozen("withdraw", device(0), "--yes")
    assert set(pl.read_parquet(tables / "tiny-quick.parquet")["revision"]) == {2}


def test_listing_and_wrong_calls(version, tmp_path):
    baton = Cli(tmp_path / "unused")
    listed = baton("study", "--list").out
    assert all(name in listed for name in STUDIES)
    assert "choose from main" in baton("study", "mian", version, code=2).err
    assert "no feature 'pose.x'" in baton("study", "main", version, "--feature", "pose.x", code=2).err
    assert "NAME=VALUE" in baton("train", version, "--option", "pose", code=2).err


def test_train_takes_a_models_options(version, tmp_path):
    arguments = "--model", "baton_wm", "--task", "takeover", "--option", "blocks=pose", "--option", "max_bin=8"
    Cli(tmp_path / "unused")("train", version, "--quick", *arguments)
    assert [spec.options for spec in runs.stored_specs(version)] == [{"blocks": "pose", "max_bin": 8}]


def test_a_users_model_and_file_get_rows(version, declare, tmp_path):
    declare(PRIOR, columns=(*TAKEOVER, Line("handover", {"task": "handover"})), against=PRIOR.label)
    windows = Benchmark(version).windows("takeover", sampling="continuous")
    windows.select("window_id", score=pl.col("end_s").sin()).write_csv(file := tmp_path / "my_own.csv")
    baton = Cli(tmp_path / "no home")
    out = baton("study", "tiny", version, "--quick", "--with", "tests.models.outside:YAW", "--with", file).out
    table = pl.read_parquet(version / "runs" / "studies" / "tiny-quick.parquet")
    own, label = Benchmark(version).evaluate(windows, pl.read_csv(file))["auprc"], "my_own.csv (unchecked)"
    assert cell(table, label)["difference"] == pytest.approx(own - windows["label"].mean())
    assert table.filter(row=label).select("column", "sampling").unique().rows() == [("takeover", "continuous")]
    assert table.filter(row="tests.models.outside:YAW").n_unique(["column", "sampling"]) == 4
    assert "may use the list of windows" in " ".join(out.split())
    assert r"my\_own.csv (unchecked) &" in (version / "runs" / "studies" / "tiny-quick.tex").read_text()
    file.write_text("window_id,score\nother,1\n")
    for wrong, message in ((file, "no row for a test window"), ("forest", "unknown model")):
        assert message in baton("study", "tiny", version, "--quick", "--with", wrong, code=2).err
