"""Finding damage in H.264 and HEVC that FFmpeg does not report."""

import re

import av
import numpy as np

START_CODES = (b"\0\0\1", b"\0\0\0\1")
_ZEROS = bytes(8)
_ZEROED = re.compile(_ZEROS + rb"[^\x00\x01]")
"""Never occurs in a whole H.264 or HEVC frame, and ends nearly every run of bytes that a disk has zeroed."""
_FIRST_NAL_WITHOUT_PIXELS = 32


def is_zeroed(data: bytes) -> bool:
    return _ZEROS in data and _ZEROED.search(data) is not None


def with_tail(packet: av.Packet) -> av.Packet:
    """A packet of raw HEVC with a tail of ones, which a whole frame never reads.

    A decoder that damage has put out of step can run out of bytes. It then reads zeros, which fill the frame as if
    nothing were wrong; ones soon read as "end of slice".
    """
    data = bytes(packet)
    header = data[data.rfind(START_CODES[0]) + 3 :][:1]
    if not header or header[0] >> 1 >= _FIRST_NAL_WITHOUT_PIXELS:
        return packet
    longer = av.Packet(data + b"\xff" * 1024)
    longer.is_keyframe, longer.pts = packet.is_keyframe, packet.pts
    return longer


class UnfinishedFrames:
    """Finds HEVC frames whose decoding stopped early.

    Damage mostly reads as a premature "end of slice". FFmpeg then reports nothing, and the frame's last corner keeps
    what its memory held before: zeros, or the corner of an older frame that used the same memory.
    """

    def __init__(self) -> None:
        self._by_memory: dict[int, bytes] = {}
        self._latest = b""

    def includes(self, frame: av.VideoFrame) -> bool:
        brightness, colour = (
            np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[: plane.height, : plane.width][-4:, -128:]  # type: ignore[call-overload]
            for plane in frame.planes[:2]
        )
        corner, memory = brightness.tobytes() + colour.tobytes(), frame.planes[0].buffer_ptr
        # A still or an even corner repeats itself without any damage.
        stale = corner == self._by_memory.get(memory) and corner != self._latest and np.ptp(brightness) > 2
        self._by_memory[memory] = self._latest = corner
        return bool(stale or not colour[-1, -4:].any())
