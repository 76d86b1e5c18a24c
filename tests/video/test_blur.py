import itertools

import av
import numpy as np
import pytest

for package in ("cv2", "skimage"):
    pytest.importorskip(package)

from baton_assets.cli import main
from baton_assets.video.blur import blur_video
from baton_assets.video.blur_boxes import DrawnBox, read_box_rows
from baton_assets.video.blur_regions import without_driver
from baton_assets.video.contact_sheet import thumbnail
from baton_models.support.errors import BatonError, UsageError
from tests.features.cabins import DRIVER, PASSENGER, cabin
from tests.video.videos import read_frames, with_packet_zeroed, write_video

pytestmark = pytest.mark.slow

WIDTH, HEIGHT, SIDE = 320, 120, 16


def plate(left):
    """A checked square on grey."""
    frame = np.full((HEIGHT, WIDTH, 3), 128, np.uint8)
    frame[50 : 50 + SIDE, left : left + SIDE] = (np.indices((SIDE, SIDE)) // 2).sum(axis=0)[..., None] % 2 * 255
    return frame


def detail(pixels):
    return np.abs(np.diff(pixels[..., 1].astype(int), axis=1)).max()


def finder(blind=()):
    calls = iter(range(1000))

    def detect(pixels, _camera):
        ys, xs = np.nonzero(pixels[..., 1] > 220)
        if next(calls) in blind or not len(xs):
            return np.empty((0, 5))
        return np.array([[xs.min() / WIDTH, ys.min() / HEIGHT, (xs.max() + 1) / WIDTH, (ys.max() + 1) / HEIGHT, 1]])

    return detect


def blurred(video, detect, **options):
    with video.open("rb") as file:
        blur_video(file, video.with_name("out.mp4"), "road", detect, **options)
    return read_frames(video.with_name("out.mp4"))


@pytest.mark.parametrize(("suffix", "blind"), [(".ts", ()), (".hevc", {2}), (".mp4", {2, 3})])
def test_a_moving_thing_is_covered_between_key_frames_and_through_misses(tmp_path, suffix, blind):
    video = write_video(tmp_path / f"a{suffix}", [plate(20 + 2 * n) for n in range(67)])
    frames = blurred(video, finder(blind))
    assert len(frames) == 67 and min(map(detail, read_frames(video))) > 200 and max(map(detail, frames)) < 40


@pytest.mark.parametrize("suffix", [".ts", ".hevc", ".mp4"])
def test_frames_that_do_not_decode_are_black_and_the_others_keep_their_place(tmp_path, suffix):
    grain = np.random.default_rng(0).integers(0, 8, (67, HEIGHT, WIDTH, 1), np.uint8)
    video = write_video(tmp_path / f"a{suffix}", [plate(20 + 2 * n) ^ grain[n] for n in range(67)])
    video.write_bytes(with_packet_zeroed(video.read_bytes(), 27))
    frames = blurred(video, finder())
    black = {number for number, frame in enumerate(frames) if frame.max() < 10}
    assert len(frames) == 67 and set() < black <= set(range(20, 40)) and max(map(detail, frames)) < 40


def test_a_drawn_box_covers_its_time_and_no_more(tmp_path):
    video = write_video(tmp_path / "a.ts", [plate(100)] * 40)
    frames = blurred(
        video, finder(range(99)), drawn=[DrawnBox(0.5, 1, 0.3, 0.4, 0.4, 0.6)], sheet=tmp_path / "sheet.png"
    )
    assert max(map(detail, frames[10:21])) < 40 and min(map(detail, frames[:9] + frames[22:])) > 150
    assert (tmp_path / "sheet.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("suffix", [".ts", ".hevc"])
def test_a_box_past_the_end_is_refused_by_row_before_any_work(tmp_path, monkeypatch, capsys, suffix):
    monkeypatch.setattr("baton_assets.video.detector.load_detector", None)
    video, boxes = write_video(tmp_path / f"a{suffix}", [plate(100)] * 40), tmp_path / "boxes.csv"
    boxes.write_text("start_s,end_s,left,top,right,bottom\n1.9,9,0,0,1,1\n2.1,9,0,0,1,1\n")
    with pytest.raises(SystemExit, match="2"):
        main(["blur", str(video), "--patches", str(boxes), "--out", str(tmp_path / "out.mp4")])
    assert "data row 2 starts at 2.1 s, and its video ends at 2.00 s" in capsys.readouterr().err


@pytest.mark.parametrize(("size", "least"), [((526, 330), 526), ((1928, 1208), 1064)])
def test_a_sheet_shows_frames_large_enough_to_judge(size, least):
    assert thumbnail(np.zeros((*size[::-1], 3), np.uint8), np.empty((0, 4)), 0).shape[1] >= least


def test_sound_and_metadata_are_stripped_and_times_kept(tmp_path):
    pts = [*range(10), *range(15, 25)]
    video = write_video(tmp_path / "a.mp4", [plate(9)] * 20, pts, sound=True, metadata={"title": "planted-secret"})
    blurred(video, finder())
    assert b"planted-secret" in video.read_bytes() and b"planted-secret" not in (tmp_path / "out.mp4").read_bytes()
    with av.open(tmp_path / "out.mp4") as container:
        assert [stream.type for stream in container.streams] == ["video"]
        assert [frame.time * 20 for frame in container.decode()] == pytest.approx(pts)


def test_nothing_is_written_if_the_detector_fails(tmp_path):
    def detect(pixels, camera):
        if pixels[50:60, 200:210].max() > 220:
            raise BatonError("out of memory")
        return np.empty((0, 5))

    video = write_video(tmp_path / "a.ts", [plate(9)] * 30 + [plate(200)])
    with pytest.raises(BatonError, match="out of memory"):
        blurred(video, detect, sheet=tmp_path / "sheet.png")
    assert list(tmp_path.iterdir()) == [video]


def test_only_the_drivers_face_is_spared():
    driver, front, behind = [0.58, 0.2, 0.68, 0.36, 0.5], [0.25, 0.2, 0.37, 0.4, 0.6], [0.55, 0.2, 0.59, 0.26, 0.9]
    headrest = [0.75, 0.1, 0.85, 0.4, 0.07]
    found = np.array([driver, front, behind, headrest])
    assert without_driver(found, False).tolist() == found[1:, :4].tolist()
    assert without_driver(found, True).tolist() == found[[0, 2, 3], :4].tolist()
    assert len(without_driver(found[1:3], False)) == 2
    leaning_in = [0.2, 0.1, 0.66, 0.9, 0.3]
    assert without_driver(np.array([driver, leaning_in]), False).tolist() == [leaning_in[:4]]


def test_a_near_cars_plate_is_covered_though_only_the_car_is_seen(real_data):
    pytest.importorskip("transformers")
    from baton_assets.video.detector import load_detector

    with av.open(next(real_data.glob("routes/*/*/qcamera.ts"))) as container:
        frame = next(itertools.islice(container.decode(video=0), 120, None)).to_ndarray(format="rgb24")
    boxes = load_detector()(frame, "road")[:, :4]
    # The plate of the car ahead; the lane before it must stay.
    assert ((boxes[:, :2] <= (0.555, 0.52)) & (boxes[:, 2:] >= (0.61, 0.58))).all(axis=1).any()
    assert boxes[:, 3].max() < 0.7


def test_which_of_the_detectors_boxes_count():
    pytest.importorskip("transformers")
    from baton_assets.video.detector import parts_found

    near, far, scene = (0.5, 0.5, 0.2, 0.2), (0.5, 0.5, 0.05, 0.05), (0.5, 0.5, 1, 0.6)
    large_face = (0.5, 0.5, 0.6, 0.8)
    scores = np.array([[0, 0.1], [0, 0.9], [0, 0.1], [0.1, 0]])
    found = parts_found(np.array([near, far, scene, large_face]), scores, ("a human face", "a car"), (526, 330))
    np.testing.assert_allclose(found[:, :4], [[0.2, 0.1, 0.8, 0.9], [0.43, 0.48, 0.57, 0.58]])


def test_box_files_as_people_save_them(tmp_path):
    file = tmp_path / "missed.csv"
    file.write_text("Video;Start S;END_S;left;top;right;bottom\r\n\r\na.ts;1,5;2;0,1;0,2;0,3;0,4\r\n", "utf-16")
    assert [row[1:] for row in read_box_rows(file)] == [("a.ts", DrawnBox(1.5, 2, 0.1, 0.2, 0.3, 0.4))]
    for row, cause in (("1,2,100,50,200,90", "shares"), ("3,2,0,0,1,1", "start_s"), ("1,2,0,0,,1", "no right")):
        file.write_text(f"start_s,end_s,left,top,right,bottom\n{row}\n")
        with pytest.raises(UsageError, match=cause):
            read_box_rows(file)


def test_the_command_blurs_the_passenger_and_not_the_driver(tmp_path):
    pytest.importorskip("transformers")
    video = write_video(tmp_path / "dcamera.hevc", [cabin(), cabin(infrared=True)])
    with pytest.raises(SystemExit) as exit:
        main(["blur", str(video), "--camera", "cabin", "--out", str(tmp_path / "out.mp4")])
    assert exit.value.code == 0 and (tmp_path / "out.sheet.png").exists()

    def face(frame, nose):
        x, y = int(nose[0] * 1928), int(nose[1] * 1208)
        return detail(frame[y - 50 : y + 50, x - 45 : x + 45])

    for before, after in zip(read_frames(video), read_frames(tmp_path / "out.mp4"), strict=True):
        assert face(after, PASSENGER) < 0.25 * face(before, PASSENGER)
        assert face(after, DRIVER) > 0.6 * face(before, DRIVER)
