"""Blurring faces and plates in road video, and every face but the driver's in cabin video.

The result is a new MP4 built from pixels alone, with the source's frames and no sound or metadata.
"""

import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from baton_assets.video.blur_boxes import Patch
from baton_assets.video.contact_sheet import MAX_PICTURES, thumbnail, write_sheet
from baton_assets.video.reading import decode, is_raw, open_video
from baton_assets.video.sampling import picture
from baton_models.support.errors import UsageError
from baton_models.support.extras import needs_extra
from baton_models.support.files import atomic

with needs_extra("media"):
    import cv2

if TYPE_CHECKING:
    from baton_assets.video.detector import Detector

KEY_STEP_S = 0.5
HOLD = 2
"""A box covers this many key steps before and after its key frame, so a miss or two leaves nothing bare."""
MARGIN = 0.25
"""Added on each side, as a share of the box."""
MAX_MOVE = 0.25
"""Boxes of neighbouring key frames up to this far apart are one thing, whose path is covered too."""
DRIVER_ZONE = (0.52, 0.0, 0.9, 0.65)
"""Where the middle of a left-hand-drive driver's face can be."""
MIN_DRIVER_HEIGHT = 0.08
_CELLS = 3
_RAW_HZ = 20
_CLOCK_HZ = 90_000


@dataclass(frozen=True)
class Blurred:
    frames: int
    key_frames: int
    boxes: int
    """What the detector found on the key frames, without the driver."""


def without_driver(found: np.ndarray, right_hand_drive: bool) -> np.ndarray:
    """The boxes but the driver's: the largest and surest face in their seat, if too large to be on the back seat."""
    boxes, score = found[:, :4], found[:, 4]
    centre, height = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 3] - boxes[:, 1]
    seat = np.c_[1 - centre[:, 0], centre[:, 1]] if right_hand_drive else centre
    seated = ((seat >= DRIVER_ZONE[:2]) & (seat <= DRIVER_ZONE[2:])).all(axis=1) & (height >= MIN_DRIVER_HEIGHT)
    if not seated.any():
        return boxes
    driver = boxes[np.where(seated, height * score, 0).argmax()]
    # The detector may box one face twice. A face seen past the driver's head, or before it, overlaps far less.
    shared = (np.minimum(boxes[:, 2:], driver[2:]) - np.maximum(boxes[:, :2], driver[:2])).clip(0).prod(axis=1)
    larger = np.maximum((boxes[:, 2:] - boxes[:, :2]).prod(axis=1), (driver[2:] - driver[:2]).prod())
    return boxes[shared < 0.4 * larger]


def _paths(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The hull of each box with the nearest one of the other key frame."""
    if not (len(before) and len(after)):
        return np.empty((0, 4))
    apart = np.abs(before[:, None] - after).max(axis=2)
    linked = ((apart == apart.min(axis=0)) | (apart == apart.min(axis=1, keepdims=True))) & (apart <= MAX_MOVE)
    first, second = np.nonzero(linked)
    return np.c_[np.minimum(before[first], after[second])[:, :2], np.maximum(before[first], after[second])[:, 2:]]


def _widened(boxes: np.ndarray) -> np.ndarray:
    return boxes + MARGIN * np.tile(boxes[:, 2:] - boxes[:, :2], 2) * (-1, -1, 1, 1)


def held_boxes(found: Sequence[np.ndarray], key: int) -> np.ndarray:
    """What to blur from key frame `key` up to the next. The video's last frame belongs to the step before it."""
    key = max(0, min(key, len(found) - 2))
    held = [_widened(boxes) for boxes in found[max(0, key - HOLD + 1) : key + HOLD + 1]]
    # Every two key frames on either side, with up to HOLD between them that may have missed the thing.
    for first in range(max(0, key - HOLD), key + 1):
        held += [_paths(_widened(found[first]), _widened(after)) for after in found[key + 1 : first + HOLD + 2]]
    return _outermost(np.unique(np.concatenate(held).clip(0, 1), axis=0))


def _outermost(boxes: np.ndarray) -> np.ndarray:
    signed = boxes * (-1, -1, 1, 1)
    return boxes[(signed[:, None] <= signed).all(axis=2).sum(axis=1) == 1]


def obscure(pixels: np.ndarray, boxes: np.ndarray) -> None:
    """Replace each box by a smooth blend of 3 × 3 mean colours, from which no detail can be recovered."""
    height, width = pixels.shape[:2]
    for left, top, right, bottom in boxes * (width, height, width, height):
        region = pixels[int(top) : int(np.ceil(bottom)), int(left) : int(np.ceil(right))]
        if region.size:
            means = cv2.resize(region, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
            region[:] = cv2.resize(means, region.shape[1::-1], interpolation=cv2.INTER_LINEAR)


def _frames(file: BinaryIO) -> Iterator[tuple[float, av.VideoFrame]]:
    """Each frame with its seconds into the video."""
    file.seek(0)
    start_s, time_s = None, -1.0
    with open_video(file) as (container, stream):
        raw = is_raw(container)
        for index, frame in enumerate(decode(container, stream)):
            own_s = index / _RAW_HZ if raw or frame.pts is None else frame.time
            start_s = own_s if start_s is None else start_s
            if own_s - start_s <= time_s:
                start_s = own_s - time_s - 1 / _RAW_HZ
            time_s = own_s - start_s
            yield time_s, frame


def _detect(
    file: BinaryIO, find: Callable[[np.ndarray], np.ndarray], progress: Callable[[int], object]
) -> tuple[list[float], list[np.ndarray]]:
    """The key frames' times and boxes. The last frame is one too."""
    scaler = VideoReformatter()
    times: list[float] = []
    found = []

    def look(time_s: float, frame: av.VideoFrame) -> None:
        times.append(time_s)
        found.append(find(picture(frame, scaler)))
        progress(1)

    for time_s, frame in _frames(file):
        if not times or time_s >= times[-1] + KEY_STEP_S - 0.01:
            look(time_s, frame)
    if time_s > times[-1]:
        look(time_s, frame)
    return times, found


def blur_video(
    file: BinaryIO,
    out: Path,
    camera: Literal["road", "cabin"],
    detect: "Detector",
    right_hand_drive: bool = False,
    patches: Sequence[Patch] = (),
    sheet: Path | None = None,
    progress: Callable[[int], object] = int,
) -> Blurred:
    """Write the blurred video to `out`, and a contact sheet of it to `sheet`. On any error nothing is written."""

    def find(pixels: np.ndarray) -> np.ndarray:
        found = detect(pixels, camera)
        return without_driver(found, right_hand_drive) if camera == "cabin" else found[:, :4]

    times, found = _detect(file, find, progress)
    if late := [patch.start_s for patch in patches if patch.start_s > times[-1] + 1 / _RAW_HZ]:
        raise UsageError(f"a patch starts at {late[0]:g} s, and the video ends at {times[-1]:.2f} s")
    # Half-way between key frames, where a miss is likeliest.
    due = np.minimum(np.add(times[:: -(-len(times) // MAX_PICTURES)], KEY_STEP_S / 2), times[-1]).tolist()
    held = lru_cache(1)(partial(held_boxes, found))
    pictures, to_rgb, to_yuv = [], VideoReformatter(), VideoReformatter()
    with atomic(out) as scratch:
        with av.open(scratch, "w", format="mp4", options={"fflags": "+bitexact"}) as container:
            stream = container.add_stream("libx264", _RAW_HZ, {"preset": "veryfast", "crf": "20", "threads": "4"})
            stream.codec_context.time_base = Fraction(1, _CLOCK_HZ)
            for count, (time_s, frame) in enumerate(_frames(file), 1):
                if count == 1:
                    stream.width, stream.height = frame.width // 2 * 2, frame.height // 2 * 2
                pixels = picture(frame, to_rgb).copy()
                patched = [
                    patch[2:] for patch in patches if patch.start_s - 1 / _RAW_HZ < time_s < patch.end_s + 1 / _RAW_HZ
                ]
                boxes = np.array([*held(bisect.bisect_right(times, time_s) - 1), *patched]).reshape(-1, 4)
                obscure(pixels, boxes)
                if due and time_s >= due[0]:
                    due = [later for later in due if later > time_s]
                    pictures.append(thumbnail(pixels, boxes, time_s))
                clean = to_yuv.reformat(
                    av.VideoFrame.from_ndarray(pixels, format="rgb24"),
                    stream.width,
                    stream.height,
                    "yuv420p",
                    threads=1,
                )
                clean.pts, clean.time_base = round(time_s * _CLOCK_HZ), Fraction(1, _CLOCK_HZ)
                container.mux(stream.encode(clean))
            container.mux(stream.encode())
        if sheet is not None:
            write_sheet(sheet, pictures)
    return Blurred(count, len(times), sum(map(len, found)))
