"""The paper's tables. The published figures are tested on simulated drives that the test marks as the authors'."""

import shutil
import subprocess
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score

from baton_assets.paper import layout, monitoring, other_commands, published
from baton_assets.paper.scores import VIEWS, read_results
from baton_assets.paper.sheets import Entry, Sheet
from baton_assets.paper.writing import paper_sheets, write_paper
from baton_models import Benchmark, RunSpec, runs
from baton_models.schema.recipe import Recipe
from baton_models.store.folder import VersionFolder
from baton_models.studies.catalogue import STUDIES
from baton_models.studies.cells import Cell
from baton_models.studies.running import run_studies
from baton_models.support.files import write_table
from baton_models.transfer.plan import CELLS, QUICK, Plan
from tests.drives import device
from tests.models.baselines.planted import build_planted

pytestmark = pytest.mark.slow

HOSTILE = "=模型 ＼é <b>&_%"
KEY = ["table", "row", "column", "metric"]


def keep_rows(patch, **studies):
    for name, labels in studies.items():
        rows = tuple(row for row in STUDIES[name].rows if row.label in labels)
        columns = tuple(one for one in STUDIES[name].columns if one.label in ("takeover", "val", "test"))
        patch.setitem(STUDIES, name, replace(STUDIES[name], rows=rows, columns=columns))


def mark(folder, **about):
    folder.write_info(folder.info().model_copy(update=about))


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    """A version with a few rows trained and no pose, that passes for benchmark_v2, and its output folder."""
    root = tmp_path_factory.mktemp("paper")
    folder = VersionFolder(build_planted(root / "v1"))
    shutil.rmtree(folder.path / "features" / "pose")
    mark(folder, simulated=False, known_as="benchmark_v2")
    rows = {
        "main": ("base_rate", "xgboost", "baton_wm"),
        "feature_sets": ("detection, from statistics",),
        "no_dms": ("xgboost, leak_safe", "trees on video"),
        "blocks": ("statistics + latent_wm on ViT-g",),
    }
    with pytest.MonkeyPatch.context() as patch:
        keep_rows(patch, **rows)
        assert not [fault for outcome in run_studies(folder.path, list(rows), True) for fault in outcome.faults]
    about = {"revision": 1, "model": HOSTILE, "part": "test", "limit": None, "task": "takeover", "inputs": "road"}
    scores = {"metric": "auprc", "value": 0.125, "low": None, "high": None, "reason": None, "starred": True}
    write_table(folder.runs / "zero_shot/one/scores/takeover-road.parquet", pl.DataFrame([about | scores]))
    write_paper(folder, True, root / "out")
    return folder, root / "out"


@pytest.fixture
def copy(theirs, tmp_path):
    return VersionFolder(shutil.copytree(theirs[0].path, tmp_path / "v1"))


def value(out, *key):
    return pl.read_csv(out / "paper.csv").filter(**dict(zip(KEY, key, strict=True))).row(0, named=True)


def test_the_csv_file_explains_each_gap_and_starts_with_the_headline(theirs):
    values = pl.read_csv(theirs[1] / "paper.csv")
    assert ",".join(values.columns) == "table,row,column,metric,value,low,high,published,why"
    assert values["table"][0] == "main" and not values.select(KEY).is_duplicated().any()
    assert {f"Table {number}" for number in (7, 8, 12, 14, 15, *range(18, 25))} <= set(values["table"])
    assert values.filter(pl.col("value").is_null() | pl.col("published").is_null())["why"].null_count() == 0
    assert "no pose feature" in value(theirs[1], "main", "baton_wm", "takeover", "auprc")["why"]
    assert "not trained yet" in value(theirs[1], "main", "gru", "takeover", "auprc")["why"]
    larger = value(theirs[1], "Table 18", "statistics + latent_wm on ViT-g", "takeover", "auprc")
    assert "no video_road.vjepa2-vitg or" in larger["why"]
    assert value(theirs[1], "Table 14", f"'{HOSTILE}, road", "takeover", "auprc")["value"] == 0.125


@pytest.mark.parametrize(
    ("key", "sampling", "part"),
    [
        (("main", "xgboost", "takeover"), "sampled", "test"),
        (("main", "xgboost", "takeover, continuous"), "continuous", "test"),
        (("Table 21", "detection, from statistics", "val"), "sampled", "val"),
    ],
)
def test_a_score_is_that_of_its_windows(theirs, key, sampling, part):
    spec = RunSpec(model="xgboost", task="takeover", quick=True)
    scored = runs.scored_seed(theirs[0].path, spec, sampling, parts=[part])
    expected = average_precision_score(scored["label"], scored["score"])
    assert value(theirs[1], *key, "auprc")["value"] == pytest.approx(expected)


def test_the_trees_on_video_learn_what_the_cameras_show(theirs):
    rate = value(theirs[1], "main", "base_rate", "takeover", "auprc")["value"]
    assert value(theirs[1], "Table 15", "trees on video", "takeover", "auprc")["low"] > rate


def test_the_counts_are_the_loaders(theirs):
    bench, out = Benchmark(theirs[0].path), theirs[1]
    labels = bench.windows("action", None, scheme=None, multilabel=True)["label"].to_numpy()
    events = bench.events().filter(kind="takeover", part="test")
    expected = {
        ("census", "takeover windows, 3 s", "all", "count"): len(bench.windows("takeover", None, scheme=None)),
        ("census", "cross_driver, takeovers", "test", "count"): len(events),
        ("Table 7", "hours of the top 5 contributors", "all", "share"): 5 / 18,
        ("Table 7", "contributors with under 30 minutes", "all", "count"): 18,
        ("Table 23", "two labels or more", "all", "share"): (labels.sum(axis=1) > 1).mean(),
        ("Table 23", "of Turning", "Braking", "share"): labels[labels[:, 2] == 1, 3].mean(),
    }
    assert {key: value(out, *key)["value"] for key in expected} == pytest.approx(expected)


def test_every_study_is_shown_and_every_published_figure_has_its_cell(copy):
    assert {view.study for view in VIEWS} == set(STUDIES)
    assert all(f"`{view.table}`" in (Path(__file__).parents[2] / "docs/paper.md").read_text() for view in VIEWS)
    mark(copy, recipe=Recipe())
    sheets = paper_sheets(read_results(copy, False))
    shown = {
        (sheet.table, one.row, one.column, one.metric) for sheet in sheets for one in sheet.entries if one.published
    }
    assert shown == set(published.FIGURES)


def test_the_published_figures_stand_beside_ours(theirs):
    ours = value(theirs[1], "main", "xgboost", "takeover", "auprc")
    assert (ours["published"], ours["why"]) == (0.479, None)
    assert value(theirs[1], "census", "routes", "all", "count")["published"] == 565
    page = (theirs[1] / "paper.html").read_text()
    assert (
        ours["low"] > 0.479
        and "0.479<small>outside" in page
        and "565<small>ours -547" in page
        and "They interpolate" in page
    )
    assert "<b>&_" not in page and "<script" not in page and "src=" not in page


@pytest.mark.parametrize(
    ("ends", "figure", "agrees"),
    [
        ((0.5, 0.4, 0.6), ".479", True),
        ((0.5, 0.481, 0.6), ".479", False),
        ((0.4, 0.3, 0.478), ".479", False),
        ((0.5, 0.4794, 0.6), ".479", True),
        ((162.14,), "162.1", True),
        ((564,), "565", False),
        ((None,), "565", None),
        ((0.5, None, None, "no interval"), ".479", None),
    ],
)
def test_agreement_is_judged_at_the_published_precision(ends, figure, agrees):
    (table,) = layout.tables(Sheet("", "", [Entry("", "", "", *ends, published=Decimal(figure))]), "")
    assert table.rows[0][-1].status == {True: "passed", False: "failed", None: ""}[agrees]


@pytest.mark.parametrize(
    ("about", "why"), [({"simulated": True}, "simulated"), ({"known_as": None}, "not the authors'")]
)
def test_no_other_version_gets_them(copy, tmp_path, about, why):
    mark(copy, **about)
    assert why in write_paper(copy, True, tmp_path / "out").verdict
    values = pl.read_csv(tmp_path / "out/paper.csv")
    assert values["published"].is_null().all() and values["why"].str.contains(why).all()
    for file in (tmp_path / "out/paper.html", *tmp_path.glob("out/*.tex")):
        assert "1,161,794" not in file.read_text() and "& published" not in file.read_text()
    captions = [line for file in tmp_path.glob("out/*.tex") for line in file.read_text().split(r"\caption")[1:]]
    assert captions and all(("simulated" in caption) == ("simulated" in about) for caption in captions)


def test_the_score_of_an_outdated_run_is_not_shown(copy):
    next(copy.path.glob("features/video_road/*.parquet")).unlink()
    sheet = next(one for one in paper_sheets(read_results(copy, True)) if one.table == "Table 15")
    entry = next(one for one in sheet.entries if (one.row, one.column) == ("trees on video", "takeover"))
    assert entry.value is None and "no longer holds" in entry.why


def test_the_vit_g_row_reads_that_encoder_with_the_papers_view(copy):
    for name in ("video_road", "video_cabin"):
        for encoder in ("vjepa2-vitg", "vjepa2-vitg-paper", "vjepa2-vitl-paper"):
            shutil.copytree(copy.path / "features" / name, copy.path / "features" / f"{name}.{encoder}")
    blocks = STUDIES["blocks"]
    spec = Cell(blocks.rows[-1], blocks.columns[0]).spec(Benchmark(copy.path), True, ("video_road.vjepa2-vitl-paper",))
    assert spec.needs == ("video_road.vjepa2-vitg-paper", "video_cabin.vjepa2-vitg-paper")


def test_monitoring_is_told_apart_by_the_light(frozen, monkeypatch):
    monkeypatch.setattr(monitoring, "light", lambda gps, started_at, time_s: np.where(time_s < 30, "night", "day"))
    bench = Benchmark(frozen.path / "versions/v1")
    found = {(one.row, one.column): one for one in monitoring.monitoring(bench).entries}
    night = pl.concat(pl.read_parquet(file).head(30 * 50) for file in bench.folder.files("grid/*.parquet"))
    assert found["night", "hours"].value == pytest.approx(18 * 30 / 3600)
    assert found["night", "face seen"].value == pytest.approx((night["faceProb"] > 0.5).mean(), abs=0.1)
    assert found["twilight", "monitored"].why == "no driving in this light"


def test_the_probes_are_means_over_seeds(copy):
    digests = {"rows_sha256": "", "corpus_sha256": "", "simulated_drives": True, "simulated_corpus": True}
    plan, study = Plan(version="v1", revision=1, pose="pose", size=QUICK, **digests), copy.runs / "transfer/one"
    cells = pl.DataFrame(CELLS, ["mode", "event"], orient="row").with_columns(model=pl.lit("pretrained"))
    for place, seed in enumerate(plan.seeds):
        probes = cells.with_columns(plain=0.9, plain_pr_auc=place / 10, centred_pr_auc=float("nan"))
        write_table(study / f"seed-{seed}/event_probes.parquet", probes)
    (study / "plan.json").write_text(plan.model_dump_json())
    (study / "verdict.json").write_text("{}")
    plain, centred = other_commands.latent_probes(copy).entries[:2]
    assert plain.value == pytest.approx((len(plan.seeds) - 1) / 20) and centred.why == "too few events"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(theirs, tmp_path):
    out = shutil.copytree(theirs[1], tmp_path / "out")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], cwd=out, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Overfull" not in done.stdout and "Float too large" not in done.stdout
    assert "figure-scores-takeover.pdf" in done.stdout.replace("\n", "")


def test_the_command_in_a_home_and_a_withdrawal(frozen, tmp_path, monkeypatch):
    keep_rows(monkeypatch, main=("base_rate",), blocks=("statistics",))
    monkeypatch.setattr("baton_assets.cli.commands.paper.STUDIES", ("main", "blocks"))
    out, own = tmp_path / "out", frozen.path / "versions/v1/runs/paper-quick"
    out.mkdir()
    for name in ("notes.tex", "figure-scores-handover.pdf"):
        (out / name).write_text("earlier")
    assert "lies in the home" in frozen("paper", "v1", "--out", frozen.path / "tables", code=2).err

    said = frozen("paper", "v1", "--out", out, "--quick")
    assert said.out.startswith(STUDIES["main"].title)
    assert said.err.index("The headline table is in") < said.err.index("Fitting baton_wm")
    assert {file.name for file in out.iterdir()} == {"notes.tex", *(file.name for file in own.iterdir())}

    assert str(out) in frozen("withdraw", device(0), "--yes").out
    assert value(own, "census", "routes", "all", "count")["value"] == 15
    frozen("paper", "v1", "--out", out, "--quick", "--no-train")
    assert value(out, "census", "routes", "all", "count")["value"] == 15
