"""Blurring faces and plates in road video, and every face but the driver's in cabin video.

The result is a new MP4 built from pixels alone, with no sound or metadata. It has the source's frames, and black ones
in place of those that don't decode.
"""

import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal

import av
import numpy as np
from av.codec.hwaccel import HWAccel
from av.video.reformatter import VideoReformatter

from baton_assets.video.blur_boxes import DrawnBox
from baton_assets.video.blur_regions import held_boxes, without_driver
from baton_assets.video.contact_sheet import MAX_PICTURES, thumbnail, write_sheet
from baton_assets.video.encoding import write_mp4
from baton_assets.video.gpu import decoder_for
from baton_assets.video.reading import FRAME_HZ, VideoError, holds_all, is_raw, numbered_frames, open_video
from baton_assets.video.sampling import TimedFrames, gpu_then_cpu, picture
from baton_models.support.extras import needs_extra
from baton_models.support.files import atomic

with needs_extra("media"):
    import cv2

if TYPE_CHECKING:
    from baton_assets.video.detector import Detector

KEY_STEP_S = 0.5
"""The detector looks at a frame this often. Those are the key frames here, whatever the codec's are."""
_CELLS = 3
_ENCODING = {"preset": "veryfast", "crf": "20", "threads": "4"}
_MAX_BLACK_FRAMES = 3600 * FRAME_HZ


@dataclass(frozen=True)
class Blurred:
    frames: int
    key_frames: int
    boxes: int
    """What the detector found on the key frames, without the driver."""
    damaged: bool
    """Some of the source's frames don't decode."""


def obscure(pixels: np.ndarray, boxes: np.ndarray) -> None:
    """Replace each box by a smooth blend of 3 × 3 mean colours, from which no detail can be recovered."""
    height, width = pixels.shape[:2]
    for left, top, right, bottom in boxes * (width, height, width, height):
        region = pixels[int(top) : int(np.ceil(bottom)), int(left) : int(np.ceil(right))]
        if region.size:
            means = cv2.resize(region, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
            region[:] = cv2.resize(means, region.shape[1::-1], interpolation=cv2.INTER_LINEAR)


def _frames(
    file: BinaryIO, logged_frames: int | None, gpu: HWAccel | None
) -> Iterator[tuple[float, av.VideoFrame | None]]:
    """Each frame with its seconds into the video, and None for each one that doesn't decode.

    Where a log numbers the frames, a raw stream that may have lost some ends at its first damage.
    """
    counted = logged_frames is None or holds_all(file, logged_frames)
    step_s = 1 / FRAME_HZ
    with open_video(file, gpu) as (container, stream):
        raw, time_s, damaged = is_raw(container), -step_s, False
        start_s = 0.0 if raw else (stream.start_time or 0) * float(stream.time_base)
        for number, frame in numbered_frames(container, stream, counted):
            if frame is None:
                damaged = True
                continue
            if raw and number is None:
                break
            own_s = (number or 0) * step_s if raw or frame.time is None else frame.time
            lost = round((own_s - start_s - time_s) / step_s) - 1 if damaged else 0
            if own_s - start_s <= time_s or lost > _MAX_BLACK_FRAMES:
                start_s, lost = own_s - time_s - step_s, 0
            yield from ((time_s + count * step_s, None) for count in range(1, lost + 1))
            time_s, damaged = own_s - start_s, False
            yield time_s, frame
        if damaged:
            yield time_s + step_s, None


def _detect(
    frames: Iterator[tuple[float, av.VideoFrame | None]],
    find: Callable[[np.ndarray], np.ndarray],
    progress: Callable[[int], object],
) -> tuple[list[float], list[np.ndarray], tuple[int, int]]:
    """The key frames' times and boxes, and the frames' size. The first and last frame of a whole span are keys too."""
    scaler, times, found, size, after_gap = VideoReformatter(), list[float](), [], None, True
    for (time_s, frame), (_, following) in pairwise(chain(frames, [(0.0, None)])):
        if frame is not None and (after_gap or following is None or time_s >= times[-1] + KEY_STEP_S - 0.01):
            times.append(time_s)
            found.append(find(picture(frame, scaler)))
            size = size or (frame.height, frame.width)
            progress(1)
        after_gap = frame is None
    if size is None:
        raise VideoError("it holds no whole frame")
    return times, found, size


def blur_video(
    file: BinaryIO,
    out: Path,
    camera: Literal["road", "cabin"],
    detect: "Detector",
    right_hand_drive: bool = False,
    drawn: Sequence[DrawnBox] = (),
    sheet: Path | None = None,
    progress: Callable[[int], object] = int,
    logged_frames: int | None = None,
) -> Blurred:
    """Write the blurred video to `out`, and a contact sheet of it to `sheet`. On any error nothing is written.

    The `drawn` boxes are timed in seconds into the video.
    """

    def find(pixels: np.ndarray) -> np.ndarray:
        found = detect(pixels, camera)
        return without_driver(found, right_hand_drive) if camera == "cabin" else found[:, :4]

    frames = partial(gpu_then_cpu, partial(_frames, file, logged_frames), decoder_for(file)())
    times, found, size = _detect(frames(), find, progress)
    # Half-way between key frames, where a miss is likeliest.
    due = np.minimum(np.add(times[:: -(-len(times) // MAX_PICTURES)], KEY_STEP_S / 2), times[-1]).tolist()
    held = lru_cache(1)(partial(held_boxes, found))
    pictures, scaler, whole = [], VideoReformatter(), []

    def blurred() -> TimedFrames:
        for time_s, frame in frames():
            whole.append(frame is not None)
            pixels = np.zeros((*size, 3), np.uint8) if frame is None else picture(frame, scaler).copy()
            added = [one[2:] for one in drawn if one.start_s - 1 / FRAME_HZ < time_s < one.end_s + 1 / FRAME_HZ]
            boxes = np.array([*held(bisect.bisect_right(times, time_s) - 1), *added]).reshape(-1, 4)
            obscure(pixels, boxes)
            if due and time_s >= due[0]:
                due[:] = [later for later in due if later > time_s]
                pictures.append(thumbnail(pixels, boxes, time_s))
            yield time_s, av.VideoFrame.from_ndarray(pixels, format="rgb24")

    with atomic(out) as scratch:
        write_mp4(scratch, blurred(), _ENCODING)
        if sheet is not None:
            write_sheet(sheet, pictures)
    return Blurred(len(whole), len(times), sum(map(len, found)), not all(whole))
