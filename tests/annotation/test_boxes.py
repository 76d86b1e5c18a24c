"""A box belongs to a route and a time, whichever video it was drawn on."""

import json
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("cv2")
pytest.importorskip("transformers")

from baton_assets.annotation.filming import clip_file, film, road_segments
from baton_assets.corpus.cameras import camera_files, frozen_routes
from baton_assets.home.guard import guard_of
from baton_assets.release.boxes import boxes_in_force, clip_id, file_cut
from baton_assets.video.blur_boxes import BoxRow, DrawnBox
from baton_models import Benchmark
from baton_models.support.errors import UsageError
from tests.drives import device
from tests.video.marked import FPS, decoded, plate_contrast

pytestmark = pytest.mark.slow
BOX = DrawnBox(3, 4, 0.55, 0.55, 0.95, 0.95)


@pytest.fixture
def kit(filmed, monkeypatch):
    """Two clips of one route, the second 2 s after the first, and a detector that finds nothing."""
    monkeypatch.setattr("baton_assets.video.detector.load_detector", lambda: lambda *_: np.empty((0, 5)))
    bench, (route_id,) = Benchmark(filmed.home.versions / "v1"), filmed.route_ids(device(0))
    windows = bench.windows("action", part=None, scheme=None).filter(route_id=route_id).sort("end_s")
    pair = windows.filter(windows["end_s"].is_in([windows["end_s"][10], windows["end_s"][10] + 2]))
    pair = pair.with_columns(clip=pair["window_id"].map_elements(clip_id))
    routes = frozen_routes(bench.folder)

    def covered_s(which, rows=()):
        """The seconds of a clip at which its plate is hidden."""
        assert not film(bench.folder, pair[which], routes, road_segments(routes), rows, guard_of(bench.folder))
        frames = decoded(clip_file(bench.folder, pair["clip"][which]))
        hidden = [number / FPS for number, pixels in enumerate(frames) if plate_contrast(pixels) < 40]
        return hidden and (hidden[0], hidden[-1])

    return covered_s, pair, routes[route_id], bench.folder


@pytest.mark.parametrize("format_1", [False, True])
def test_a_box_covers_another_kits_clip_and_the_released_video(kit, format_1):
    covered_s, pair, route, folder = kit
    assert not covered_s(1)
    if format_1:
        file = route.home.route(route.route_id) / "patches" / f"{pair['clip'][0]}.json"
        file.parent.mkdir()
        file.write_text(json.dumps([BOX, BOX._replace(start_s=9, end_s=10)]))
    first = covered_s(0, [] if format_1 else [BoxRow("row 1", f"{pair['clip'][0]}.mp4", BOX)])
    for (start_s, end_s), due_s in ((first, 3), (covered_s(1), 1)):
        assert due_s - 0.4 < start_s <= due_s and due_s + 1 <= end_s < due_s + 1.4
    whole = file_cut(route, camera_files(route, "road")[0])
    (box,) = boxes_in_force(folder, whole)
    assert box.start_s == pytest.approx(pair["end_s"][0] - 2) and not boxes_in_force(
        folder, replace(whole, role="ecamera")
    )


def test_a_box_past_its_clips_end_is_refused_and_nothing_is_stored(kit):
    covered_s, pair, route, _ = kit
    rows = [BoxRow("row 1", pair["clip"][0], BOX), BoxRow("row 2", pair["clip"][0], BOX._replace(start_s=7, end_s=8))]
    with pytest.raises(UsageError, match="row 2 starts at 7 s"):
        covered_s(0, rows)
    assert not list(route.home.path.rglob("patches")) and not covered_s(0)
