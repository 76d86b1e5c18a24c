import io

import av
import numpy as np
import pytest

from baton_assets.video.checking import video_fault
from tests.video.videos import moving_texture, write_video

SUFFIXES = (".ts", ".hevc", ".mp4")


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    return {
        suffix: write_video(folder / f"a{suffix}", moving_texture(45, (320, 200))).read_bytes() for suffix in SUFFIXES
    }


def fault(data):
    return video_fault(io.BytesIO(data), "qcamera")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_whole_video_has_no_fault(videos, suffix):
    assert fault(videos[suffix]) is None


@pytest.mark.parametrize("suffix", [".ts", ".mp4"])
@pytest.mark.parametrize(
    "filling", [bytes(4096), np.random.default_rng(0).bytes(4096), b""], ids=["zero", "noise", "lost"]
)
@pytest.mark.parametrize("share", [0.3, 0.5, 0.7])
def test_damage_in_the_middle_is_found(videos, suffix, filling, share):
    data = videos[suffix]
    at = int(len(data) * share)
    assert fault(data[:at] + filling + data[at + 4096 :]).startswith("qcamera does not decode")


def test_hevc_damage_across_frames_is_found(videos):
    data = videos[".hevc"]
    for filling in (bytes(len(data) // 3), np.random.default_rng(0).bytes(len(data) // 3), b""):
        assert fault(data[: len(data) // 3] + filling + data[2 * len(data) // 3 :])


def test_hevc_damage_inside_one_frame_is_found(tmp_path):
    """HEVC has no checksum, so noise can decode to a whole, wrong frame. FFmpeg itself reports few of these."""
    video = write_video(tmp_path / "a.hevc", moving_texture(3, (1928, 1208)), bit_rate=2_000_000)
    with av.open(video) as container:
        _, second, *_ = container.demux()
    data = video.read_bytes()
    for at in range(second.pos + 20, second.pos + second.size - 64, second.size // 20):
        for filling in (bytes(16), np.random.default_rng(at).bytes(64)):
            assert fault(data[:at] + filling + data[at + len(filling) :])


@pytest.mark.parametrize("suffix", [".ts", ".hevc"])
def test_a_last_frame_cut_short_is_no_fault(videos, suffix):
    assert {fault(videos[suffix][: int(len(videos[suffix]) * share)]) for share in (0.4, 0.6, 0.8, 0.99)} == {None}


def test_what_is_no_video_is_named_without_its_path(tmp_path, videos):
    (tmp_path / "whole.ts").write_bytes(videos[".ts"])
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{tmp_path}/whole.ts\n#EXT-X-ENDLIST\n".encode()
    for data in (b"", b"text" * 500, videos[".mp4"][:-2000], playlist, b"ffconcat version 1.0\nfile whole.ts\n"):
        (tmp_path / "secret.m3u8").write_bytes(data)
        with (tmp_path / "secret.m3u8").open("rb") as file:
            cause = video_fault(file, "qcamera")
        assert cause and "secret" not in cause


@pytest.mark.parametrize("suffix", [".ts", ".mp4"])
def test_a_sound_track_is_no_obstacle(tmp_path, suffix):
    assert fault(write_video(tmp_path / f"a{suffix}", moving_texture(20, (96, 64)), sound=True).read_bytes()) is None


def test_the_real_video_decodes(real_data):
    data = next(real_data.glob("routes/*/*/qcamera.ts")).read_bytes()
    assert fault(data) is None
    assert "damaged after frame" in fault(data[:1_000_000] + bytes(1000) + data[1_001_000:])


@pytest.mark.parametrize("suffix", [".ts", ".hevc"])
def test_a_lost_first_key_frame_is_found(videos, suffix):
    """Else each later frame would take the logged time of an earlier one, and show the future."""
    data = videos[suffix]
    for lost in (188 * 10, 18_000):
        assert fault(data[lost:]) and fault(bytes(lost) + data[lost:])


def test_hevc_with_picture_hashes_has_no_fault(tmp_path):
    assert fault(write_video(tmp_path / "a.hevc", moving_texture(5, (320, 200)), x265="hash=1").read_bytes()) is None
