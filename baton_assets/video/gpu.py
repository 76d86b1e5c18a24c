"""Decoding large frames on an NVIDIA GPU, where its driver allows."""

from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

import numpy as np
from av.codec.hwaccel import HWAccel
from av.video.reformatter import VideoReformatter

from baton_assets.video.reading import VideoError, decode, open_video
from baton_assets.video.sampling import picture
from baton_models.support.extras import needs_extra

with needs_extra("media"):
    import torch

_MIN_PIXELS = 500_000
"""Smaller frames cost the CPU little."""

Decoder = Callable[[], HWAccel | None]
"""Gives `open_video` its `gpu`. Call it in the thread that will decode."""


def _on_gpu() -> HWAccel:
    # Any CUDA call makes torch's context this thread's, which FFmpeg then shares instead of making one for each file.
    torch.cuda.mem_get_info()
    options: dict[str, object] = {"primary_ctx": "0", "current_ctx": "1"}
    # FFmpeg's own fallback would decode on the CPU while it still reports a GPU, and so skip the CPU's damage checks.
    return HWAccel("cuda", allow_software_fallback=False, options=options, is_hw_owned=True)


def _first_picture(file: BinaryIO, gpu: HWAccel | None) -> np.ndarray:
    with open_video(file, gpu) as video:
        frame = next(filter(None, decode(*video)), None)
        return np.empty(0) if frame is None else picture(frame, VideoReformatter()).copy()


def decoder_for(file: BinaryIO) -> Decoder:
    """The GPU if the frames are large and it gives the same first picture as the CPU; else the CPU."""
    if torch.cuda.is_available():
        with suppress(VideoError, RuntimeError, ValueError):
            expected = _first_picture(file, None)
            if expected.size >= 3 * _MIN_PIXELS and np.array_equal(_first_picture(file, _on_gpu()), expected):
                return _on_gpu
    return lambda: None
