import html
import json
import re

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score

from baton_assets.home.guard import guard_of
from baton_assets.home.withdrawals import Withdrawn
from baton_assets.release.reproduction import write_reproduction
from baton_assets.report import curves, page
from baton_assets.report.page import report_page
from baton_assets.withdrawal.version_folder import erase_routes
from baton_models.metrics.bootstrap import summarise
from baton_models.metrics.comparison import compare
from baton_models.metrics.measure import measure
from baton_models.runs import RunSpec, score, scored_seeds, train
from baton_models.store.folder import VersionFolder
from baton_models.support.files import write_table
from baton_models.training.run_folder import RunFolder
from baton_models.transfer.plan import CELLS, QUICK, Plan
from tests.drives import device
from tests.homes import Cli, contents

pytestmark = pytest.mark.slow

LR = RunSpec(model="lr", task="takeover", quick=True)
IDENTIFIERS = r"\b[rc][0-9a-f]{15,16}\b|abcdef0000|c0ffee|PLANTED|planted|\b(19|20)\d\d-\d\d-\d\d|12\.34\d\d|45\.67\d\d"


def words(markup):
    return " ".join(html.unescape(re.sub(r"<style.*?</style>|<[^>]+>", " ", markup, flags=re.S)).split())


def figures(markup):
    return [words(figure) for figure in re.findall(r"<figure.*?</figure>", markup, re.S)]


def stored(folder, sampling):
    rows = score(folder, LR).filter(pl.col("seed").is_null(), part="test", sampling=sampling)
    return {row["metric"]: row for row in rows.iter_rows(named=True)}


@pytest.fixture(scope="module")
def markup(trained):
    return report_page(VersionFolder(trained))


@pytest.fixture(scope="module")
def scored(trained):
    return scored_seeds(trained, LR, "continuous")[0].filter(part="test")


def test_scores_and_intervals_are_the_stored_ones(trained, markup):
    for sampling in ("sampled", "continuous"):
        (table,) = (one for one in figures(markup) if one.startswith("Scores") and f"{sampling} windows" in one)
        for row in map(stored(trained, sampling).get, ("auprc", "event_auprc", "auroc")):
            assert f"{row['value']:.3f} {row['low']:.3f}–{row['high']:.3f}" in table


def test_every_figure_says_what_it_was_measured_on(markup):
    assert all("v1, revision 1, simulated" in figure for figure in figures(markup))
    takeover = [figure for figure in figures(markup) if "lr (quick)" in figure]
    titles = (
        "Scores",
        "Precision and recall",
        "Alarm budget ",
        "Spread over",
        "Subtypes",
        "More hours",
        "Alarm budgets",
    )
    for title in titles:
        assert sum(figure.startswith(title) for figure in takeover) == 2
    assert all(re.search("inputs leak_safe · (sampled|continuous) windows · quick", figure) for figure in takeover)
    action = [figure for figure in figures(markup) if "· action ·" in figure]
    assert len(action) == 5
    assert all("inputs full" in figure and "quick" not in figure for figure in action)


def test_the_page_is_offline_nameless_and_always_the_same(trained, markup):
    assert not re.search(r"""<script|<link|<img|@import|(href|src)="[^#]|url\([^#]""", markup)
    assert not re.search(IDENTIFIERS, words(markup))
    assert report_page(VersionFolder(trained)) == markup


def test_the_area_under_the_curve_is_average_precision(scored):
    for table in (scored, scored.with_columns(pl.col("score").round(1))):
        recall, precision = curves.precision_recall(table)
        expected = average_precision_score(table["label"], table["score"])
        assert np.diff(recall, prepend=0) @ precision == pytest.approx(expected)


def test_the_budget_curve_counts_as_the_protocol_does(scored):
    budgets = np.array([1, 10, 100, 300, 600, 5000])
    bins = scored.filter(label=0).group_by("route_id", (pl.col("end_s") + 1e-6) // 3).agg(pl.max("score"))["score"]
    events = scored.filter(label=1).group_by("route_id", "event_s").agg(pl.max("score"))["score"]
    expected = [
        max((events > limit).mean() for limit in [-1, *bins] if (bins > limit).sum() <= budget * len(bins) * 3 / 3600)
        for budget in budgets
    ]
    assert len(set(expected)) > 2
    assert curves.event_recall(scored, budgets) == pytest.approx(expected)


def test_the_spread_has_each_contributors_own_auprc(scored):
    expected = sorted(
        average_precision_score(own["label"], own["score"]) for _, own in scored.group_by("contributor_id")
    )
    assert curves.contributor_auprc(scored) == pytest.approx(expected)


def test_growing_by_what_is_said_to_be_needed_gives_the_wanted_width():
    def width(people, seed):
        random = np.random.default_rng(seed)
        label = random.random((people, 30)) < 0.3
        table = pl.DataFrame({"label": label.ravel().astype(int), "contributor_id": np.arange(people).repeat(30)})
        table = table.with_columns(
            score=(label * random.uniform(0, 2, (people, 1)) + random.normal(size=label.shape)).ravel(),
            route_id="contributor_id",
            end_s=pl.row_index() * 3.0,
            event_s=pl.row_index() * 3.0 + 1,
            horizon_s=3.0,
            subtype=pl.lit("both"),
        )
        row = summarise([{"auprc": measure(table, draws=300)["auprc"]}]).row(0, named=True)
        return row["high"] - row["low"]

    now = np.mean([width(40, seed) for seed in range(4)])
    people = round(40 * (1 + curves.growth_needed(now, 0.06)))
    assert people > 120
    assert width(people, 9) == pytest.approx(0.06, rel=0.2)
    assert curves.growth_needed(0.05, 0.06) == 0


def test_the_hours_needed_follow_from_the_interval(trained):
    row, hours = stored(trained, "sampled")["auprc"], VersionFolder(trained).routes()["duration_s"].sum() / 3600
    text = words(report_page(VersionFolder(trained), [(row["high"] - row["low"]) / 2, 1]))
    assert f"met +{3 * hours:.2g} h +60 drivers" in text


def test_text_stays_text_and_a_failed_check_names_no_route(alone):
    folder, route_id = VersionFolder(alone), "r0123456789abcdef"
    write_table(alone / "routes.parquet", folder.routes().with_columns(software=pl.lit("<script>$x^$</script>")))
    rows = [{"route_id": route_id, "task": "takeover"}]
    found = {"check": "coverage_null_shares", "status": "failed", "summary": f"<b>{route_id}", "rows": rows}
    (alone / "audit.json").write_text(json.dumps([found]))
    RunFolder(alone, LR).metrics.unlink()
    markup = report_page(folder)
    assert "<script>" not in markup
    assert route_id not in markup
    for text in ("<script>$x^$</script>", "1 failed", "<b>…", "baton train gives them: lr (quick) for takeover"):
        assert text in words(markup)


def test_a_build_that_is_named_by_its_date_shows_its_year_alone(alone):
    folder = VersionFolder(alone)
    write_table(
        alone / "routes.parquet", folder.routes().with_columns(software=pl.format("2024.5.{}", pl.row_index() + 1))
    )
    (table,) = (figure for figure in figures(report_page(folder)) if figure.startswith("Software"))
    assert "share 2024 20 0.56 100% v1" in table


def test_a_version_that_withdrawals_have_emptied_still_has_a_report(alone):
    folder = VersionFolder(alone)
    erase_routes(folder, folder.routes()["route_id"])
    text = words(report_page(folder))
    assert "routes 0 contributors 0" in text
    assert "a withdrawal emptied its train part" in text


def test_only_the_best_on_val_are_drawn_and_seeds_are_averaged(alone, monkeypatch):
    monkeypatch.setattr("baton_assets.report.results.MAX_LINES", 1)
    other = RunSpec(model="lr", task="takeover", quick=True, streams=("imu",), seeds=(1, 2))
    train(alone, other)
    score(alone, other)
    found = figures(report_page(VersionFolder(alone)))
    assert "streams imu" in found[0]
    assert " ±" in found[0]
    assert "The best 1 on val" in found[1]
    assert "streams imu" not in found[1]


def test_it_opens_with_the_leader_its_paired_difference_and_whether_that_is_chance(alone):
    other = RunSpec(model="base_rate", task="takeover", quick=True)
    train(alone, other)
    score(alone, other)
    markup = report_page(VersionFolder(alone))
    takeover, action = map(words, re.findall(r"<article.*?</article>", markup[: markup.index("<dl>")], re.S))
    for sampling in ("sampled", "continuous"):
        row = compare(*(scored_seeds(alone, spec, sampling) for spec in (LR, other))).row(0, named=True)
        margin = f"{row['difference']:+.3f} over base_rate (quick) (95%: {row['low']:+.3f} to {row['high']:+.3f})"
        assert row["low"] > 0 and f"lr (quick) AUPRC {row['a']:.3f} on {sampling} {margin} More than chance" in takeover
    assert "No other run to compare with" in action
    # The same fit under another name is level with it.
    train(alone, twin := RunSpec(model="lr", task="takeover", quick=True, seeds=[1]))
    score(alone, twin)
    assert words(report_page(VersionFolder(alone))).count("(95%: +0.000 to +0.000) Can't be told from chance") == 2


def test_rows_are_in_the_order_of_their_test_scores_whatever_val_says(alone):
    train(alone, other := RunSpec(model="base_rate", task="takeover", quick=True))
    flattered = pl.when(part="val").then(1.0).otherwise("value").alias("value")
    write_table(RunFolder(alone, other).metrics, score(alone, other).with_columns(flattered))
    table = figures(report_page(VersionFolder(alone)))[0]
    assert table.index("lr (quick)") < table.index("base_rate (quick)")


def test_zero_shot_scores_are_shown_with_their_marks(alone):
    about = {"revision": 1, "model": "/home/ann/a-vlm", "part": "test", "limit": 8, "task": "action", "inputs": "full"}
    about |= {"low": None, "high": None, "reason": None, "drawn": 8, "parsed": 5, "starred": True, "leaks": False}
    scores = pl.DataFrame(
        [about | {"metric": name, "value": 0.125, "unanswered": 1} for name in ("macro_f1", "accuracy")]
    )
    write_table(alone / "runs/zero_shot/a-vlm/scores/action-full.parquet", scores)
    (table,) = (figure for figure in figures(report_page(VersionFolder(alone))) if "a-vlm" in figure)
    assert "5 of 8 windows scored, with --limit full 0.125 0.125 a many of its answers could not be parsed" in table
    assert "incomplete: some questions are unanswered" in table
    assert "ann" not in table


def test_the_transfer_study_is_shown_with_its_verdict_and_flags(alone):
    digests = {"rows_sha256": "", "corpus_sha256": "", "simulated_drives": True, "simulated_corpus": True}
    plan, study = Plan(version="v1", revision=1, pose="pose.10hz", size=QUICK, **digests), alone / "runs/transfer/one"
    for seed in plan.seeds:
        cells = pl.DataFrame(CELLS, ["mode", "event"], orient="row")
        scores = {"pretrained": 0.4, "other": 0.3, "gain": 0.1 + seed / 1000, "low": 0.05, "high": 0.15}
        compared = cells.with_columns(rival=pl.lit("scratch"), metric=pl.lit("pr_auc"), **scores)
        twins = cells.with_columns(model=pl.lit("pretrained"), pairs=99, twin=0.7, random=0.7)
        probe = pl.DataFrame({"model": ["pretrained", "scratch"], "accuracy": [0.9, 0.2], "chance": 0.1})
        for name, table in (("comparison", compared), ("twins", twins), ("device_probe", probe)):
            write_table(study / f"seed-{seed}" / f"{name}.parquet", table)
    (study / "plan.json").write_text(plan.model_dump_json())
    (study / "verdict.json").write_text("{}")
    text = words(report_page(VersionFolder(alone)))
    assert "Verdict: transfer (quick)" in text and "flag the pretrained model: device probe" in text
    assert "engaged hand_leave 0.400 0.300 +0.101 BEATS" in text
    assert "pose.10hz and no_dms · simulated corpus · quick" in text


def test_a_run_whose_features_have_changed_is_not_shown_or_promised(alone, tmp_path):
    run = RunFolder(alone, LR)
    run.write_record(run.record() | {"features": {"pose": "rows that are gone"}})
    markup = report_page(VersionFolder(alone))
    assert not any("lr (quick)" in figure for figure in figures(markup))
    assert "baton train gives them: lr (quick) for takeover" in words(markup)
    write_reproduction(VersionFolder(alone), tmp_path)
    assert set(pl.read_csv(tmp_path / "results.csv")["model"]) == {"base_rate"}


def test_a_folder_that_stands_alone_needs_no_home(alone, tmp_path):
    baton, before = Cli(tmp_path / "no home"), contents(alone, skip=())
    assert baton("report", alone, "--out", tmp_path / "a.html").out.strip() == str(tmp_path / "a.html")
    assert contents(alone, skip=()) == before
    assert baton("report", alone).out.strip() == str(alone / "runs/report/report.html")
    assert (alone / "runs/report/report.html").read_bytes() == (tmp_path / "a.html").read_bytes()
    assert not baton.path.exists()
    assert "0 does not" in baton("report", alone, "--width", 0, code=2).err
    assert ".html" in baton("report", alone, "--out", alone / "version.json", code=2).err


def test_a_withdrawal_deletes_the_report_and_lists_its_copy(filmed, tmp_path, monkeypatch):
    folder, copy = VersionFolder(filmed.path / "versions/v1"), tmp_path / "copy.html"
    assert "lies in the home" in filmed("report", "v1", "--out", filmed.path / "a.html", code=2).err
    filmed("report", "v1", "--out", copy, "--width", 0.03)
    assert not page.report_file(folder).exists()
    text = words(copy.read_text())
    assert "No model has been trained" in text
    assert "too few events to judge" in text
    assert "imulated" not in text
    assert not re.search(IDENTIFIERS, text)

    # One that comes while the next report is being made.
    receipts, guard = [], guard_of(folder)
    monkeypatch.setattr(page, "report_page", lambda *_: receipts.append(filmed("withdraw", device(0), "--yes").out))
    with pytest.raises(Withdrawn):
        page.write_report(folder)
    assert str(copy) in receipts[0]
    assert not list(filmed.path.rglob("*.html"))
    with pytest.raises(Withdrawn), guard():
        pass
    assert "v1, revision 2" in words(report_page(folder))


def test_the_real_routes_give_a_report_without_their_planted_details(baton, real_data):
    baton("ingest", real_data / "routes", "--consent", "a form")
    baton("freeze", "v1")
    text = words(report_page(VersionFolder(baton.path / "versions/v1")))
    assert "handovers 5 takeovers 4" in text
    assert not re.search(IDENTIFIERS, text)
