"""Keeping the maintainer's boxes. Each belongs to a route, a view and a time, so it covers every video that shows them.

routes/ROUTE_ID/patches/VIDEO.json    the boxes that were drawn on that video, timed by the device's own clock

They lie with their route, and so outlast other people's withdrawals. Read and write them inside `home.writing()`.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from baton_assets.corpus.cameras import camera_files, file_segments
from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.recordings.source import SourceFile
from baton_assets.release.review import erase_review_pages
from baton_assets.video.blur_boxes import BoxRow, DrawnBox
from baton_assets.video.reading import FRAME_HZ, duration_s
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import UsageError
from baton_models.support.files import read_table, write_text

MAX_CLIP_DELAY_S = 0.25
"""A kit's clip begins with the first frame of its window, at most this long after the window's start."""


@dataclass(frozen=True)
class Cut:
    """Where a blurred video lies in its route."""

    route: DecodedRoute
    name: str
    role: str
    start_s: float
    length_s: float
    delay_s: float
    """How much later than `start_s` plus its own time a frame may have been taken, as after dropped frames."""

    @property
    def view(self) -> str:
        """qcamera is a small copy of fcamera."""
        return "fcamera" if self.role == "qcamera" else self.role

    @property
    def device_start_s(self) -> float:
        """Unlike the route's clock, the device's stays put when an earlier segment arrives."""
        return self.start_s + self.route.facts.decoded.origin_s


class _Stored(BaseModel):
    view: str
    boxes: list[DrawnBox]


def clip_id(window_id: str) -> str:
    """A kit's name for a window. As a hash it needs no stored key, so answers can be scored after a withdrawal.

    Its first letter keeps a spreadsheet from reading it as a number.
    """
    return "k" + hashlib.sha256(f"clip {window_id}".encode()).hexdigest()[:16]


def video_name(route: DecodedRoute, role: str, segment: int) -> str:
    return f"{route.route_id}-{role}-{segment}"


def clip_cut(route: DecodedRoute, clip: str, end_s: float) -> Cut:
    length_s, role = route.recipe.windows.length_s, camera_files(route, "road")[0].role
    return Cut(route, clip, role, end_s - length_s, length_s, MAX_CLIP_DELAY_S)


def file_cut(route: DecodedRoute, file: SourceFile) -> Cut:
    (segment,), name = file_segments(route, [file]), video_name(route, file.role, file.segment)
    if not segment.logged_s:
        with segment.open() as content:
            return Cut(route, name, file.role, 0.0, duration_s(content), 0.0)
    starts_s = [time_s - number / FRAME_HZ for number, time_s in segment.logged_s.items()]
    length_s = max(segment.logged_s.values()) - min(starts_s) + 1 / FRAME_HZ
    return Cut(route, name, file.role, min(starts_s), length_s, max(starts_s) - min(starts_s))


def check_rows(rows: Sequence[BoxRow], cuts: Mapping[str, Cut]) -> list[tuple[Cut, DrawnBox]]:
    """Each row with its video. One wrong row refuses them all."""
    checked = []
    for row in rows:
        if (cut := cuts.get(Path(row.video or "").stem.lower())) is None:
            raise UsageError(f"{row.where} needs a `video` as the spot check names it, not {row.video or '(none)'}")
        row.require_within(cut.length_s)
        checked.append((cut, row.box))
    return checked


def store_boxes(version: VersionFolder, drawn: Iterable[tuple[Cut, DrawnBox]]) -> None:
    """Add to the earlier ones, so that a later command without --patches can't bare what they hid."""
    for cut, box in drawn:
        stored = _stored(version, cut.route).get(cut.name)
        earlier = stored.boxes if stored else []
        if (boxes := sorted({*earlier, _on_device_clock(cut, box)})) != earlier:
            erase_review_pages(cut.route.home)
            write_text(_file(cut.route, cut.name), _Stored(view=cut.view, boxes=boxes).model_dump_json())


def boxes_in_force(version: VersionFolder, cut: Cut) -> list[DrawnBox]:
    """Every box that falls into this video, whichever it was drawn on, in seconds into this one."""
    boxes = (box for one in _stored(version, cut.route).values() if one.view == cut.view for box in one.boxes)
    own = {_moved(box, -cut.device_start_s - cut.delay_s, -cut.device_start_s) for box in boxes}
    return sorted(box for box in own if box.end_s >= 0 and box.start_s < cut.length_s)


def _moved(box: DrawnBox, start_by_s: float, end_by_s: float) -> DrawnBox:
    return box._replace(start_s=round(box.start_s + start_by_s, 3), end_s=round(box.end_s + end_by_s, 3))


def _on_device_clock(cut: Cut, box: DrawnBox) -> DrawnBox:
    within = box._replace(end_s=min(box.end_s, cut.length_s))
    return _moved(within, cut.device_start_s, cut.device_start_s + cut.delay_s)


def _file(route: DecodedRoute, name: str) -> Path:
    return route.home.route(route.route_id) / "patches" / f"{name}.json"


def _stored(version: VersionFolder, route: DecodedRoute) -> dict[str, _Stored]:
    """By the video that they were drawn on. Format 1 stored a bare list, in seconds into that video."""
    found = {}
    for file in sorted(_file(route, "").parent.glob("[!.]*.json")):
        if isinstance(content := json.loads(file.read_bytes()), dict):
            found[file.stem] = _Stored.model_validate(content)
        elif cut := _cut_named(version, route, file.stem):
            boxes = [_on_device_clock(cut, DrawnBox(*box)) for box in content if box[0] < cut.length_s]
            found[file.stem] = _Stored(view=cut.view, boxes=boxes)
            write_text(file, found[file.stem].model_dump_json())
    return found


def _cut_named(version: VersionFolder, route: DecodedRoute, name: str) -> Cut | None:
    for file in route.source.files:
        if video_name(route, file.role, file.segment) == name:
            return file_cut(route, file)
    windows = read_table(version.file("action_windows", route.route_id), ["window_id", "end_s"])
    end_s = next((end_s for window_id, end_s in windows.iter_rows() if clip_id(window_id) == name), None)
    return clip_cut(route, name, end_s) if end_s is not None and camera_files(route, "road") else None
