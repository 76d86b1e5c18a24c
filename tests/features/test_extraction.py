"""Alignment, causality and caching, with frames that spell their own time and a model that reads it back."""

import threading
from functools import partial

import numpy as np
import pytest

from baton_assets.features.extraction import Extractor, extract
from baton_assets.video.reading import numbered_frames, open_video
from baton_assets.video.sampling import Segment, picture, sample
from tests.video.videos import moving_texture, numbered, read_frames, read_number, write_video

START_S = -0.32
DROPPED = {30, 31, 32, *range(125, 145)}
SEGMENTS = [[n for n in range(80 * k, 80 * k + 80) if n not in DROPPED] for k in (0, 1, 3, 4)]


def reader(clips=True, seen=None, **settings):
    def encode(batch):
        if seen is not None:
            seen.extend(batch)
        return np.array(batch)

    def prepare(frame, scaler):
        return read_number(picture(frame, scaler))

    shape = {"frame_hz": 8, "clip": tuple(range(16))[::-1], "frames_per_row": 4} if clips else {"frame_hz": 2}
    return Extractor("reader", 16 if clips else 1, prepare=prepare, encode=encode, **shape, **settings)


def write(folder, suffix, numbers, shown=None):
    file = write_video(
        folder / f"{numbers[0]}{suffix}", numbered(shown or numbers), pts=np.subtract(numbers, numbers[0])
    )
    return Segment(partial(file.open, "rb"), {index: START_S + n / 20 for index, n in enumerate(numbers)})


def expected(numbers, clips, start_s=START_S):
    times = start_s + np.array(numbers) / 20
    rows = {}
    for end_s in np.arange(-2, 30, 0.5):
        instants = end_s - np.arange(16 if clips else 1)[::-1] / 8
        picks = [np.flatnonzero((times <= instant + 1e-6) & (times > instant - 0.5 + 1e-6)) for instant in instants]
        if all(len(pick) for pick in picks):
            rows[end_s] = [numbers[pick[-1]] for pick in picks]
    return rows


def rows(*arguments):
    time_s, values = extract(*arguments)
    return dict(zip(time_s.tolist(), values.tolist(), strict=True))


@pytest.fixture(scope="module")
def route(tmp_path_factory):
    return [write(tmp_path_factory.mktemp("route"), ".ts", numbers) for numbers in SEGMENTS]


@pytest.mark.parametrize("suffix", [".ts", ".hevc", ".mp4"])
def test_rows_read_the_right_frames_across_drops_and_a_missing_segment(tmp_path, suffix):
    segments = [write(tmp_path, suffix, numbers) for numbers in SEGMENTS]
    for clips in (True, False):
        got = rows(segments, reader(clips), tmp_path / str(clips))
        assert got == expected(np.concatenate(SEGMENTS), clips)
        assert 4.0 in got and 10.0 not in got


@pytest.mark.parametrize("x265", ["open-gop=0", "open-gop=1"])
def test_skipping_unused_hevc_frames_changes_no_pixel(tmp_path, x265):
    file = write_video(tmp_path / "a.hevc", moving_texture(75, (96, 64)), key_step=30, x265=x265)
    frames, random = read_frames(file), np.random.default_rng(0)
    with file.open("rb") as content, open_video(content) as video:
        assert [index for index, _ in numbered_frames(*video, True, {3, 31})] == [0, 1, 2, 3, 30, 31]
    for logged in (50, 75, 90):
        times = np.cumsum(random.choice([0.051, 0.7, -0.1], logged, p=[0.9, 0.05, 0.05]))
        segment = Segment(partial(file.open, "rb"), dict(enumerate(times)))
        got = {tick: frame.to_ndarray(format="rgb24") for ticks, frame in sample(segment, 2) for tick in ticks}
        ages = {tick: tick / 2 + 1e-6 - times[:75] for tick in range(-5, 40)}
        rising = times[:75] > np.maximum.accumulate(np.r_[-np.inf, times[:75]])[:-1] + 1e-9
        fresh = {tick: np.flatnonzero(rising & (age >= 0) & (age < 0.5)) for tick, age in ages.items()}
        np.testing.assert_equal(got, {tick: frames[own[-1]] for tick, own in fresh.items() if len(own)})


def test_a_video_without_a_log_starts_at_zero(tmp_path):
    segment = Segment(write(tmp_path, ".mp4", SEGMENTS[0]).open)
    assert rows([segment], reader(), tmp_path) == expected(SEGMENTS[0], True, start_s=0)


def test_a_long_video_is_cut_into_spans_that_give_the_same_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("baton_assets.features.extraction._SPAN_S", 3)
    numbers = [*SEGMENTS[0], *SEGMENTS[1], *range(160, 250)]
    segment = Segment(write(tmp_path, ".mp4", numbers).open)
    assert rows([segment], reader(), tmp_path / "cache") == expected(numbers, True, start_s=0)
    assert len(list((tmp_path / "cache").iterdir())) == 4


def test_unlogged_frames_follow_the_container_clock_and_raw_ones_are_left_out(tmp_path):
    numbers = SEGMENTS[0]
    for suffix, placed in ((".ts", numbers), (".hevc", numbers[:20])):
        whole = write(tmp_path, suffix, numbers)
        segment = Segment(whole.open, {index: whole.logged_s[index] for index in range(20)})
        assert rows([segment], reader(False), tmp_path) == expected(placed, False)


@pytest.mark.parametrize("end_s", [2.5, 3.5, 4.0, 5.2])
def test_changing_or_removing_later_frames_changes_no_earlier_row(tmp_path, route, end_s):
    def up_to(segments):
        return {stamp: row for stamp, row in rows(segments, reader(), tmp_path / "cache").items() if stamp <= end_s}

    kept = [[n for n in numbers if START_S + n / 20 <= end_s] for numbers in SEGMENTS[:2]]
    changed = [
        write(tmp_path / "changed", ".ts", numbers, early + [4095] * (len(numbers) - len(early)))
        for numbers, early in zip(SEGMENTS, kept, strict=False)
    ]
    cut = [write(tmp_path / "cut", ".ts", numbers) for numbers in kept if numbers]
    assert up_to(route) == up_to(changed) == up_to(cut) != {}
    assert 4095 in extract(changed, reader(), tmp_path / "cache")[1]


def test_a_growing_route_encodes_only_its_new_segments(tmp_path, route):
    seen = []
    rows(route[:3], reader(), tmp_path)
    assert rows(route, reader(seen=seen), tmp_path) == expected(np.concatenate(SEGMENTS), True)
    assert min(clip[-1] for clip in seen) >= SEGMENTS[3][0] > min(clip[0] for clip in seen)
    seen.clear()
    rows(route, reader(seen=seen), tmp_path)
    assert not seen


def test_a_segment_that_arrives_late_completes_the_clips_after_it(tmp_path, route):
    rows(route[1:], reader(), tmp_path)
    assert rows(route, reader(batch=7, threads=3), tmp_path) == expected(np.concatenate(SEGMENTS), True)


def test_a_failed_run_keeps_its_finished_segments_and_no_thread(tmp_path, route):
    def vanishing():
        opened.append(None)
        return route[2].open() if len(opened) == 1 else (tmp_path / "gone.ts").open("rb")

    opened, bad = [], Segment(vanishing, route[2].logged_s)
    threads, seen = threading.active_count(), []
    with pytest.raises(FileNotFoundError):
        extract([*route[:2], bad, route[3]], reader(threads=1), tmp_path)
    assert threading.active_count() == threads
    assert rows(route, reader(seen=seen), tmp_path) == expected(np.concatenate(SEGMENTS), True)
    assert min(clip[-1] for clip in seen) >= SEGMENTS[1][0]
