"""The quick check of a video at ingest: its container, and a few of its key frames."""

from itertools import islice
from typing import BinaryIO

import av
import numpy as np

from baton_assets.video.reading import VideoError, decode, open_video

_FRAMES_PER_SAMPLE = 1200
_MAX_SAMPLES = 16


def sample_is_whole(file: BinaryIO) -> bool:
    """Decode the first frame, and where the container has an index, a key frame a minute up to the last one.

    Raises VideoError if the file gives no frame at all.
    """
    with open_video(file) as (container, stream):
        start = list(islice(decode(container, stream), 1))
        if not any(start) and not any(decode(container, stream)):
            raise VideoError("it holds no whole frame")
        if not (any(start) and stream.frames and stream.duration):
            return any(start)
        samples = min(_MAX_SAMPLES, 1 + stream.frames // _FRAMES_PER_SAMPLE)
        for offset in np.linspace(0, stream.duration, samples + 1, dtype=int)[1:].tolist():
            container.seek((stream.start_time or 0) + offset, stream=stream)
            key_frame = list(islice(container.demux(stream), 1))
            # A packet without bytes makes the decoder give out the frame that it holds back.
            if not any(decode(container, stream, [*key_frame, av.Packet()])):
                return False
        return True
