"""A window's road video as a blurred clip. The unblurred cut exists only in memory."""

import io
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import av
from av.video.reformatter import VideoReformatter

from baton_assets.corpus.footage import TimedFrames, fitted
from baton_assets.video.blur import blur_video
from baton_assets.video.blur_boxes import Patch
from baton_assets.video.detector import Detector

MAX_WIDTH = 640
MIN_FILMED_SHARE = 0.9
_CLOCK_HZ = 90_000


def write_clip(
    frames: TimedFrames, length_s: float, file: Path, sheet: Path, detect: Detector, patches: Sequence[Patch]
) -> bool:
    """Whether the frames cover the window. If they don't, nothing is written."""
    cut, scaler, first_s, filmed_s = io.BytesIO(), VideoReformatter(), None, 0.0
    with av.open(cut, "w", format="mp4") as container:
        stream = container.add_stream("libx264", 20, {"preset": "ultrafast", "qp": "0", "threads": "1"})
        stream.codec_context.time_base = Fraction(1, _CLOCK_HZ)
        for time_s, frame in frames:
            if first_s is None:
                first_s, (stream.width, stream.height) = time_s, fitted(frame, MAX_WIDTH)
            small = scaler.reformat(frame, stream.width, stream.height, "yuv420p")
            filmed_s = time_s - first_s
            small.pts, small.time_base = round(filmed_s * _CLOCK_HZ), Fraction(1, _CLOCK_HZ)
            container.mux(stream.encode(small))
        if first_s is not None:
            container.mux(stream.encode())
    if filmed_s < MIN_FILMED_SHARE * length_s:
        return False
    blur_video(cut, file, "road", detect, patches=patches, sheet=sheet)
    return True
