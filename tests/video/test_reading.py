"""Damage costs its own frames. The oracle is the undamaged file, decoded by PyAV alone."""

import io

import av
import numpy as np
import pytest
from av.codec.hwaccel import HWAccel

from baton_assets.video.checking import sample_is_whole
from baton_assets.video.reading import VideoError
from baton_assets.video.sampling import Segment, gpu_then_cpu, sample, timed_frames
from tests.video.videos import moving_texture, numbered, with_packet_zeroed, write_video

pytestmark = pytest.mark.slow

SUFFIXES, FRAMES, KEY_STEP = (".ts", ".hevc", ".mp4"), 65, 20


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    return {
        suffix: write_video(folder / f"a{suffix}", moving_texture(FRAMES, (320, 200)), x265="open-gop=0").read_bytes()
        for suffix in SUFFIXES
    }


def truth(data):
    with av.open(io.BytesIO(data)) as container:
        return [frame.to_ndarray().tobytes() for frame in container.decode(video=0)]


def read(data, logged=FRAMES, gpu=None):
    """Each frame by the number that its time gives, and whether damage was reported."""
    reports, logged_s = [], {number: number / 20 for number in range(logged)} if logged else None
    segment = Segment(lambda: io.BytesIO(data), logged_s, lambda: reports.append(1))
    frames = {round(time_s * 20): frame.to_ndarray().tobytes() for time_s, frame in timed_frames(segment, gpu=gpu)}
    return frames, bool(reports)


def are_true(frames, whole):
    return all(pixels == whole[number] for number, pixels in frames.items())


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_whole_video_gives_every_frame(videos, suffix):
    assert read(videos[suffix]) == (dict(enumerate(truth(videos[suffix]))), False)
    assert sample_is_whole(io.BytesIO(videos[suffix]))


@pytest.mark.parametrize(("suffix", "logged"), [(".ts", FRAMES), (".hevc", FRAMES), (".mp4", FRAMES), (".mp4", 0)])
def test_one_damaged_packet_costs_the_frames_up_to_the_next_key_frame(videos, suffix, logged):
    frames, reported = read(with_packet_zeroed(videos[suffix], 27), logged)
    assert reported and are_true(frames, truth(videos[suffix]))
    assert set(range(30, 40)) <= set(range(FRAMES)) - set(frames) <= set(range(23, 40))


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("filling", ["zero", "noise", "lost"])
def test_after_damage_no_frame_is_wrong_or_takes_anothers_time(videos, suffix, filling):
    data, whole = videos[suffix], truth(videos[suffix])
    length = len(data) // 8
    filled = {"zero": bytes(length), "noise": np.random.default_rng(0).bytes(length), "lost": b""}[filling]
    for at in (len(data) * 3 // 10, len(data) * 5 // 10):
        frames, reported = read(data[:at] + filled + data[at + length :])
        assert reported and are_true(frames, whole)
        assert FRAMES - 1 in frames or suffix == ".hevc" or (suffix, filling) == (".mp4", "lost")


@pytest.mark.parametrize(("suffix", "logged"), [(".hevc", FRAMES), (".mp4", 0)])
def test_a_gpu_that_cannot_be_used_is_no_damage_to_the_file(videos, suffix, logged):
    absent = HWAccel("cuda", "99", allow_software_fallback=False)
    assert read(videos[suffix], logged, absent) == (dict(enumerate(truth(videos[suffix]))), False)


def test_the_cpu_goes_on_where_a_gpu_fails():
    def frames(gpu):
        for time_s in range(4):
            if gpu and time_s == 2:
                raise VideoError("out of memory")
            yield time_s, gpu

    assert list(gpu_then_cpu(frames, "gpu")) == [(0, "gpu"), (1, "gpu"), (2, None), (3, None)]


def test_frames_that_are_skipped_cannot_hide_a_loss(videos):
    """Else the frames after the loss would take earlier times, and show the future."""
    data, whole = videos[".hevc"], truth(videos[".hevc"])
    with av.open(io.BytesIO(data)) as container:
        places = [packet.pos for packet in container.demux()]
    segment = Segment(lambda: io.BytesIO(data[: places[13]] + data[places[16] :]), {n: n / 20 for n in range(FRAMES)})
    frames = {ticks[0] * 10: frame.to_ndarray().tobytes() for ticks, frame in sample(segment, 2)}
    assert frames == {0: whole[0], 10: whole[10], 20: whole[11]}


def test_hevc_damage_inside_one_frame_is_found(tmp_path):
    """HEVC has no checksum, and FFmpeg itself reports few of these."""
    video = write_video(tmp_path / "a.hevc", moving_texture(8, (964, 604)), bit_rate=2_000_000)
    with av.open(video) as container:
        packets = list(container.demux())
    data = video.read_bytes()
    for packet in (packets[1], packets[6]):
        for at in range(packet.pos + 20, packet.pos + packet.size * 3 // 4, packet.size // 10):
            for filling in (bytes(16), np.random.default_rng(at).bytes(64)):
                assert read(data[:at] + filling + data[at + len(filling) :], 8)[1]


def test_still_and_blinking_hevc_is_not_taken_for_damage(tmp_path):
    greys = [np.full((64, 96, 3), grey, np.uint8) for grey in [0] * 8 + [40, 90] * 8]
    data = write_video(tmp_path / "a.hevc", [*greys, *numbered([5] * 9 + [6] * 9)]).read_bytes()
    assert read(data, 42) == (dict(enumerate(truth(data))), False)


@pytest.mark.parametrize("suffix", [".ts", ".hevc"])
def test_a_last_frame_cut_short_is_no_damage(videos, suffix):
    for share in (0.4, 0.6, 0.8, 0.99):
        frames, reported = read(videos[suffix][: int(len(videos[suffix]) * share)])
        assert frames and not reported


@pytest.mark.parametrize("suffix", [".ts", ".hevc"])
def test_a_video_whose_start_is_lost_gives_no_frame(videos, suffix):
    data = videos[suffix]
    for lost in (188 * 10, 18_000):
        assert read(data[lost:]) == read(bytes(lost) + data[lost:]) == ({}, True)


def test_what_is_no_video_is_named_without_its_path(tmp_path, videos):
    (tmp_path / "whole.ts").write_bytes(videos[".ts"])
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{tmp_path}/whole.ts\n#EXT-X-ENDLIST\n".encode()
    for data in (b"", b"text" * 500, videos[".mp4"][:-2000], playlist, b"ffconcat version 1.0\nfile whole.ts\n"):
        (tmp_path / "secret.m3u8").write_bytes(data)
        with (tmp_path / "secret.m3u8").open("rb") as file, pytest.raises(VideoError) as error:
            sample_is_whole(file)
        assert "secret" not in str(error.value)


def test_the_check_sees_the_first_and_the_last_key_frame(videos):
    found = [sample_is_whole(io.BytesIO(with_packet_zeroed(videos[".mp4"], number))) for number in (0, 27, 60)]
    assert found == [False, True, False]


@pytest.mark.parametrize(("name", "options"), [("a.ts", {"sound": True}), ("a.hevc", {"x265": "hash=1"})])
def test_sound_and_picture_hashes_are_no_obstacle(tmp_path, name, options):
    frames, reported = read(write_video(tmp_path / name, moving_texture(20, (96, 64)), **options).read_bytes())
    assert len(frames) == 20 and not reported


def test_the_real_video_loses_only_its_damaged_span(real_data):
    data = next(real_data.glob("routes/*/*/qcamera.ts")).read_bytes()
    whole = truth(data)
    assert read(data, len(whole)) == (dict(enumerate(whole)), False)
    frames, reported = read(data[:1_000_000] + bytes(1000) + data[1_001_000:], len(whole))
    assert reported and are_true(frames, whole) and 0 < len(whole) - len(frames) <= 30
