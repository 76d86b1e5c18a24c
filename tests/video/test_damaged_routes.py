"""A route keeps everything but the frames that don't decode."""

from dataclasses import replace

import numpy as np
import pytest

from baton_assets.corpus.cameras import camera_segments, frozen_routes
from baton_assets.features.extraction import extract
from baton_models import Benchmark
from tests.drives import device, drive, route_name, write_bundle
from tests.features.test_extraction import reader
from tests.video.videos import numbered, with_packet_zeroed, write_video

pytestmark = pytest.mark.slow


def test_a_route_with_an_empty_and_a_damaged_video_is_accepted(baton, tmp_path, capsys):
    bundle = write_bundle(tmp_path / "in", device(0), route_name(0), drive(0, 40))
    grain = np.random.default_rng(0).integers(0, 16, (800, 64, 96, 1), np.uint8)
    video = write_video(bundle / "qcamera.mp4", (frame ^ grain[n] for n, frame in enumerate(numbered(range(800)))))
    video.write_bytes(with_packet_zeroed(video.read_bytes(), 401))
    (bundle / "dcamera.mp4").touch()
    baton("ingest", tmp_path / "in", "--consent", "a form")
    baton("freeze", "v1")
    bench = Benchmark(baton.home.versions / "v1")
    assert bench.routes.select("has_road_video", "has_cabin_video").rows() == [(True, False)]
    (route,) = frozen_routes(bench.folder).values()
    assert "segment 0: its dcamera video is missing: it is empty" in route.facts.decoded.notes

    assert "is damaged" not in baton.one("SELECT notes FROM routes")
    for cache in ("first", "second"):
        time_s, values = extract(camera_segments(route, "road"), replace(reader(False), threads=1), tmp_path / cache)
    assert 20.5 in set(np.arange(80) / 2) - set(time_s) <= {20, 20.5}
    assert (time_s * 20 - values[:, 0]).max() < 10 and values[-1, 0] == 799
    assert capsys.readouterr().err.count("is damaged") == 1
    note = "segment 0: its qcamera video is damaged in places; those frames are missing"
    assert baton.one("SELECT notes FROM routes").count(note) == 1
    (baton.path / "recipe.toml").write_text("[quality]\nmin_duration_s = 31\n")
    baton("ingest")
    assert baton.one("SELECT notes FROM routes").count(note) == 1
