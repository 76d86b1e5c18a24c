"""A window's road video as a blurred clip. The unblurred cut exists only in memory."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from baton_assets.release.boxes import Cut
from baton_assets.video.blur import blur_video
from baton_assets.video.blur_boxes import DrawnBox
from baton_assets.video.detector import Detector
from baton_assets.video.encoding import write_mp4
from baton_assets.video.sampling import MAX_FRAME_AGE_S, TimedFrames

MAX_WIDTH = 640
MIN_FILMED_SHARE = 0.9


def write_clip(
    frames: TimedFrames, cut: Cut, file: Path, sheet: Path, detect: Detector, boxes: Sequence[DrawnBox]
) -> bool:
    """Whether the frames cover the window. If they don't, nothing is written."""
    bare, times = io.BytesIO(), []

    def from_zero() -> TimedFrames:
        for time_s, frame in frames:
            times.append(time_s)
            yield time_s - times[0], frame

    write_mp4(bare, from_zero(), {"preset": "ultrafast", "qp": "0", "threads": "1"}, MAX_WIDTH)
    steps_s = np.diff(times)
    if (
        steps_s[steps_s < MAX_FRAME_AGE_S].sum() < MIN_FILMED_SHARE * cut.length_s
        or times[0] > cut.start_s + cut.delay_s
    ):
        return False
    blur_video(bare, file, "road", detect, drawn=boxes, sheet=sheet)
    return True
