import json
import shutil

import numpy as np
import pytest

from baton_assets.recordings.simulator.aide import simulate_clips, write_corpus
from baton_models.support.errors import BatonError, UsageError
from baton_models.transfer import aide
from baton_models.transfer.aide import clip_channels, read_corpus, read_keypoints


@pytest.fixture(scope="module")
def clips():
    return list(simulate_clips(1))[:20]


@pytest.fixture
def folder(clips, tmp_path):
    write_corpus(tmp_path / "aide [1]", clips)
    return tmp_path / "aide [1]"


def test_an_annotation_as_aides_own_loader_reads_it(tmp_path):
    def person(frame):
        points = [value for point in range(136) for value in (10 * point + frame, 5 * point, 0.9)]
        return {"bbox": [1, 2, 3, 4], "face_bbox": [1, 2, 3, 4], "keypoints": points}

    frames = [{"result": [] if frame == 3 else [person(frame), person(500)]} for frame in range(45)]
    (tmp_path / "0001.json").write_text(json.dumps({"emotion_label": "Peace", "pose_list": frames}))
    keypoints = read_keypoints(tmp_path / "0001.json")
    assert keypoints[7, 9] == pytest.approx([97 / 1920, 45 / 1080, 0.9])
    left_wrist_x, rest_distance = clip_channels(keypoints)[:, [3, 5]].T
    assert 1920 * left_wrist_x[:6] - 90 == pytest.approx([0, 1, np.nan, 4, 6, 7], abs=1e-3, nan_ok=True)
    assert np.isnan(rest_distance[:5]).all() and not np.isnan(rest_distance[5:]).any()


def test_the_simulators_corpus_reads_back_and_is_marked(folder, clips):
    corpus = read_corpus(folder)
    assert [len(own) for own in corpus.clips.values()] == [13, 3, 4] and corpus.simulated and not corpus.faults
    read = read_keypoints(folder / "AIDE_Dataset/annotation/0002.json")
    np.testing.assert_allclose(read, clips[1], atol=0.006)


def test_other_places_and_savings_of_the_lists_give_the_same_corpus(folder):
    expected = read_corpus(folder).sha256()
    assert read_corpus(folder / "AIDE_Dataset").sha256() == expected
    for file, encoding in zip(sorted(folder.glob("*.csv")), ("utf-16", "utf-8-sig", "cp1252"), strict=True):
        lines = file.read_text().replace(",", ";").replace("/", "\\").splitlines()[:0:-1]
        file.write_bytes("\r\n\r\n".join(lines).encode(encoding))
        shutil.move(file, folder / "AIDE_Dataset")
    assert read_corpus(folder).sha256() == expected


def test_a_bad_clip_is_named_and_stops_no_other(folder, monkeypatch):
    monkeypatch.setattr(aide, "MAX_FILE_BYTES", 1 << 20)
    coco = json.dumps({"pose_list": [{"result": [{"keypoints": [1] * 51}]}] * 45})
    bad = ["{", "[" * 5000, '{"pose_list": []}', coco, " " * (2 << 20)]
    files = sorted(folder.glob("*/annotation/*.json"))[:6]
    for file, text in zip(files, bad, strict=False):
        file.write_text(text)
    files[-1].unlink()
    corpus = read_corpus(folder)
    assert sum(map(len, corpus.clips.values())) == 14
    assert all(fault.startswith(str(file)) for fault, file in zip(sorted(corpus.faults), files, strict=True))


def test_a_corpus_that_cannot_serve_says_why(folder):
    with pytest.raises(UsageError, match="not in AIDE's layout"):
        read_corpus(folder.parent)
    shutil.copy(folder / "training.csv", folder / "testing.csv")
    with pytest.raises(BatonError, match="so does another list"):
        read_corpus(folder)
    (folder / "testing.csv").write_text("AIDE_Dataset/9/,AIDE_Dataset/annotation/9.json")
    with pytest.raises(BatonError, match=r"no clip of testing\.csv"):
        read_corpus(folder)
    (folder / "testing.csv").unlink()
    with pytest.raises(UsageError, match=r"testing\.csv is neither"):
        read_corpus(folder)
