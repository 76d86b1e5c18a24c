"""Every answer here is made by the tests' own code."""

import json
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import accuracy_score, cohen_kappa_score, f1_score

from baton_assets.annotation.agreement import agreement
from baton_assets.annotation.draw import draw_clips
from baton_assets.annotation.filming import within_footage
from baton_assets.annotation.page import kit_page
from baton_assets.release.boxes import clip_id
from baton_assets.video.sampling import Segment
from baton_models import Benchmark
from baton_models.store.folder import VersionFolder
from baton_models.support.files import read_table, write_table
from baton_models.tables import ACTIONS
from tests.drives import device
from tests.homes import Cli, contents, files_holding
from tests.video.marked import PLATE, decoded, is_cabin, plate_contrast, shown_time

pytestmark = pytest.mark.slow


def windows_of(labels):
    """Routes of 200 windows, whose label changes every 20."""
    rows = pl.DataFrame({"label": np.repeat(labels, 20)}).with_row_index()
    return rows.select(
        "label",
        window_id=pl.format("w{}", "index"),
        route_id=pl.format("r{}", pl.col("index") // 200),
        end_s=5 + pl.col("index") % 200 / 2,
    )


def kit_data(page):
    return json.loads(re.search(r'id="kit" type="application/json">(.*?)</script>', Path(page).read_text())[1])


def truth(folder):
    windows = Benchmark(folder).windows("action", part=None, scheme=None)
    return {clip_id(row["window_id"]): row for row in windows.iter_rows(named=True)}


def write_answers(file, answers):
    file.write_text("clip,answer\n" + "".join(f"{clip},{answer}\n" for clip, answer in answers))
    return file


def scores(baton, version, *files):
    rows = json.loads(baton("annotate", "score", version, *files, "--format", "json").out)
    return {(Path(row["first"]).stem, Path(row["second"]).stem, row["metric"]): row["value"] for row in rows}


def test_the_draw_is_balanced_seeded_and_without_overlap():
    windows = windows_of(np.random.default_rng(0).choice(ACTIONS, 4000, p=[0.03] * 6 + [0.82]))
    drawn = draw_clips(windows, 500, 42, 5.0)
    assert drawn["clip"].n_unique() == 500
    assert set(drawn["label"].value_counts()["count"]) == {71, 72}
    assert drawn.sort("end_s").select(pl.col("end_s").diff().over("route_id").min()).item() >= 5
    assert drawn.equals(draw_clips(windows.reverse(), 500, 42, 5.0))
    assert set(drawn["clip"]) != set(draw_clips(windows, 500, 43, 5.0)["clip"])
    # Neither a clip's place, nor its neighbour, nor its id tells its class.
    for labels in (drawn["label"].to_list(), drawn.sort("clip")["label"].to_list()):
        assert len(set(pairwise(labels))) == 49
        assert all(0.08 < np.mean(np.roll(labels, lag) == np.array(labels)) < 0.21 for lag in (1, 7))


def test_a_rare_class_gives_all_that_it_has():
    drawn = draw_clips(windows_of(["Stopped"] + ["Cruising", "Braking"] * 200), 100, 0, 5.0)
    counts = dict(drawn["label"].value_counts().rows())
    assert counts["Stopped"] in (1, 2)
    assert len(drawn) == 100
    assert abs(counts["Cruising"] - counts["Braking"]) <= 1
    assert len(draw_clips(windows_of(["Stopped"] * 2), 100, 0, 5.0)) <= 4


def test_only_filmed_windows_are_drawn():
    filmed = [Segment(open, {0: start_s, 1: start_s + 19.95}) for start_s in (10, 30, 70)]
    ends = within_footage(windows_of(["Stopped"] * 20), {"r0": filmed}, 5.0)
    assert set(ends["route_id"]) == {"r0"}
    assert sorted(ends["end_s"]) == [*np.arange(15, 50.5, 0.5), *np.arange(75, 90.5, 0.5)]


def test_the_page_is_the_same_whatever_the_labels_are(alone):
    folder = VersionFolder(alone)
    drawn = draw_clips(Benchmark(alone).windows("action", None), 30, 1, 5.0)
    page = kit_page(folder, drawn, video=False)
    for table, column in (("action_windows", "label"), ("actions", "action")):
        for file in (alone / table).iterdir():
            write_table(file, read_table(file).with_columns(pl.lit("Stopped").alias(column)))
    assert kit_page(folder, drawn.with_columns(label=pl.lit("Stopped")), video=False) == page
    assert not re.search(r"r0000|c0000|-action-|https?:", page)


def test_a_kit_shows_each_windows_own_signals(alone, tmp_path):
    baton, bench, known = Cli(tmp_path / "none"), Benchmark(alone), truth(alone)
    assert "--no-video" in baton("annotate", "draw", alone, code=1).err
    result = baton("annotate", "draw", alone, "--no-video", "--out", tmp_path / "kit")
    assert "fewer than 500" in result.err
    assert list(contents(tmp_path / "kit")) == ["index.html"]
    clips = kit_data(result.out.strip())["clips"]
    speeds = bench.signals(pl.DataFrame([known[clip["id"]] for clip in clips]))[:, ::5, 0]
    assert np.array([clip["speed"] for clip in clips]) == pytest.approx(3.6 * speeds, abs=0.051)
    assert "nothing is written over" in baton("annotate", "draw", alone, "--out", tmp_path / "kit", code=2).err


def test_agreement_is_scikit_learns():
    random = np.random.default_rng(0)
    labels = random.choice(ACTIONS, 400)
    answers = np.where(random.random(400) < 0.6, labels, random.choice(ACTIONS[2:], 400))
    table = agreement(pl.DataFrame({"label": labels, "answer": answers, "contributor_id": np.arange(400) % 25}))
    values = dict(table.select("metric", "value").rows())
    assert values["agreement"] == pytest.approx(accuracy_score(labels, answers))
    assert values["kappa"] == pytest.approx(cohen_kappa_score(labels, answers))
    assert values["macro_f1"] == pytest.approx(f1_score(labels, answers, average="macro"))
    expected = f1_score(labels, answers, labels=ACTIONS, average=None)
    assert [values[f"f1_{action}"] for action in ACTIONS] == pytest.approx(expected)
    _, value, low, high, _ = table.filter(metric="kappa").row(0)
    assert value - 0.1 < low < value < high < value + 0.1
    alike = agreement(pl.DataFrame({"label": ["Stopped"], "answer": ["Stopped"], "contributor_id": ["c"]}))
    assert alike.filter(metric="kappa")["value"].item() is None


def test_answers_are_read_as_people_save_them(trained, tmp_path):
    baton, known = Cli(tmp_path / "none"), list(truth(trained).items())[::40]
    right = [(clip, row["label"]) for clip, row in known]
    given = [*right[:-4], (right[-4][0], "Unsure"), (right[-3][0], ""), *((clip, "Stopped") for clip, _ in right[-2:])]
    typed = [f"{answer.replace('Car', 'Car ').lower()}; {clip.upper()}" for clip, answer in given]
    (tmp_path / "b.csv").write_text("\n".join(["My answers", "Answer;Clip", *typed, ";", typed[0]]), "utf-16")
    found = scores(baton, trained, write_answers(tmp_path / "a.csv", right), tmp_path / "b.csv")
    assert found["the rules", "a", "kappa"] == 1
    wrong = sum(label != "Stopped" for _, label in right[-2:])
    assert wrong
    for first in ("the rules", "a"):
        assert found[first, "b", "clips"] == len(right) - 2
        assert found[first, "b", "agreement"] == pytest.approx(1 - wrong / (len(right) - 2))
    result = baton("annotate", "score", trained, tmp_path / "b.csv")
    assert "1 unsure, 1 unanswered" in result.err
    assert "v1, revision 1, simulated" in result.out


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(None, "Flying")], "'Flying' is no answer"),
        ([(None, "Stopped"), (None, "Braking")], "two different answers"),
        ([(None, "Stopped"), ("k0123456789abcdef", "Braking")], "lacks 1 of its clips"),
        ([(None, "")], "no clip has an action"),
        ([(" ", "Stopped")], "an answer and no clip"),
        ([], "no clip has an action"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(trained, tmp_path, rows, message):
    clip = clip_id(Benchmark(trained).windows("action")["window_id"][0])
    file = write_answers(tmp_path / "a.csv", [(name or clip, answer) for name, answer in rows])
    error = Cli(tmp_path / "none")("annotate", "score", trained, file, code=1).err
    assert message in error
    assert str(file) in error


def test_road_clips_leave_blurred_and_signed_off_and_answers_outlive_a_withdrawal(filmed, tmp_path, monkeypatch):
    pytest.importorskip("cv2")
    pytest.importorskip("transformers")
    looked = []

    def detect(pixels, camera):
        looked.append(camera)
        return np.array([[*PLATE, 1]])

    monkeypatch.setattr("baton_assets.video.detector.load_detector", lambda: detect)
    version, kit = filmed.path / "versions/v1", tmp_path / "kit"
    draw, known = ("annotate", "draw", "v1", "--clips", 8, "--out", kit), truth(version)
    code = re.search(r"--sign-off (\w+)", filmed(*draw, code=1).err)[1]
    assert not kit.exists()
    assert set(looked) == {"road"}

    # A box changes a clip, so the old code no longer holds; and it stays in force without its file.
    stays = filmed.route_ids(device(1))
    patched = min(one.name for one in version.glob("runs/annotation/clips/*") if known[one.stem]["route_id"] in stays)
    (tmp_path / "boxes.csv").write_text(f"video,start_s,end_s,left,top,right,bottom\n{patched},0,4.5,0.4,0.4,1,1\n")
    error = filmed(*draw, "--patches", tmp_path / "boxes.csv", "--sign-off", code, code=1).err
    (page,) = version.glob("runs/annotation/check-*.html")
    assert f"{code} is not the code" in error and code not in page.read_text()
    looked.clear()
    filmed(*draw, "--sign-off", re.search(r"--sign-off (\w+)", error)[1])
    assert not looked

    clips = [clip["id"] for clip in kit_data(kit / "index.html")["clips"]]
    assert set(contents(kit)) == {"index.html", *(f"clips/{clip}.mp4" for clip in clips)}
    assert {known[clip]["route_id"] for clip in clips} == {filmed.route_ids(device(number))[0] for number in (0, 1)}
    for clip in clips:
        frames, end_s = decoded(kit / f"clips/{clip}.mp4"), known[clip]["end_s"]
        assert [shown_time(pixels) for pixels in frames] == pytest.approx(end_s - np.arange(50, 0, -1) / 10, abs=0.9)
        assert all(plate_contrast(pixels) < 40 and not is_cabin(pixels) for pixels in frames)
    assert not files_holding(kit, "planted-secret", "abcdef0000", *(row["route_id"] for row in map(known.get, clips)))

    answers = write_answers(tmp_path / "a.csv", [(clip, known[clip]["label"]) for clip in clips])
    staying = sum(known[clip]["route_id"] in stays for clip in clips)
    assert str(kit) in filmed("withdraw", device(0), "--yes").out
    (left,) = files_holding(filmed.path, *clips)
    assert left == filmed.home.route(stays[0]) / "patches" / patched.replace(".mp4", ".json")
    assert scores(filmed, "v1", answers)["the rules", "a", "clips"] == staying
    assert f"{8 - staying} no longer in the version" in filmed("annotate", "score", "v1", answers).err


def test_two_files_with_no_clip_in_common_are_said_not_to_be_compared(trained, tmp_path):
    right = [(clip, row["label"]) for clip, row in list(truth(trained).items())[::100]]
    files = [write_answers(tmp_path / f"{name}.csv", rows) for name, rows in (("a", right[:3]), ("b", right[3:]))]
    assert "b.csv are not compared" in Cli(tmp_path / "none")("annotate", "score", trained, *files).err
