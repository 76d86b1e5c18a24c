"""Whether a video decodes whole, including the damage that FFmpeg passes over."""

from collections.abc import Iterator
from typing import BinaryIO

import av
import numpy as np

from baton_assets.video.reading import VideoError, decode, is_raw, open_video

_FIRST_NAL_WITHOUT_PIXELS = 32
_START_CODES = (b"\0\0\1", b"\0\0\0\1")
_STARTS = {"hevc": _START_CODES, "h264": _START_CODES, "mpegts": (b"G",)}
"""FFmpeg reads these formats from wherever they begin to make sense."""
# Nobody looks at the frames of a check, and faults show in parsing, so the filters that smooth them are skipped. Then
# no picture hash, which some encoders add, could match.
_QUICK = {"err_detect": "bitstream+buffer+explode", "skip_loop_filter": "all"}


def _with_tail(packet: av.Packet) -> av.Packet:
    """A packet of raw HEVC with a tail of ones, which a whole frame never reads.

    A decoder that damage has put out of step can run out of bytes. It then reads zeros, which fill the frame as if
    nothing were wrong; ones soon read as "end of slice".
    """
    data = bytes(packet)
    header = data[data.rfind(_START_CODES[0]) + 3 :][:1]
    if not header or header[0] >> 1 >= _FIRST_NAL_WITHOUT_PIXELS:
        return packet
    longer = av.Packet(data + b"\xff" * 1024)
    longer.is_keyframe = packet.is_keyframe
    return longer


def _refuse_unfinished(frames: Iterator[av.VideoFrame]) -> None:
    """Find HEVC frames whose decoding stopped early.

    Damage mostly reads as a premature "end of slice", after which FFmpeg reports nothing and leaves the rest of the
    frame's recycled buffer as it was. So each frame's last corner is marked, and must be painted over by the next
    frame that gets this buffer. The marks spoil the picture, so these frames are good for nothing else.
    """
    marks: dict[int, bytes] = {}
    random = np.random.default_rng(0)
    unfinished = False
    for count, frame in enumerate(frames):
        if unfinished:
            raise VideoError(f"it is damaged after frame {count - 1}")
        plane = frame.planes[1]
        rows = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)  # type: ignore[call-overload]
        corner = rows[: plane.height, : plane.width][-8:, -8:]
        unfinished = corner.tobytes() == marks.get(plane.buffer_ptr, bytes(corner.size))
        corner[:] = random.integers(1, 255, corner.shape)
        marks[plane.buffer_ptr] = corner.tobytes()


def video_fault(file: BinaryIO, role: str) -> str | None:
    """Why the video does not decode whole, or None if it does. `file` must be seekable."""
    head = file.read(4)
    file.seek(0)
    try:
        with open_video(file) as (container, stream):
            if not head.startswith(_STARTS.get(container.format.name, b"")):
                raise VideoError("its start is missing")
            codec = stream.codec_context
            codec.options = codec.options | _QUICK
            # Where frames are reordered, a mark could be copied into a frame that has not come out yet.
            if codec.name == "hevc" and codec.pix_fmt in ("yuv420p", "yuvj420p") and not codec.has_b_frames:
                packets = map(_with_tail, container.demux(stream)) if is_raw(container) else None
                _refuse_unfinished(decode(container, stream, packets))
            else:
                for _ in decode(container, stream):
                    pass
    except VideoError as error:
        return f"{role} does not decode: {error}"
    return None
