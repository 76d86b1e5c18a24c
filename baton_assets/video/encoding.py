"""Encoding frames as H.264. Only their pixels and times go in, so no sound or metadata of a source comes along."""

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av
from av.video.reformatter import VideoReformatter

from baton_assets.video.reading import FRAME_HZ
from baton_assets.video.sampling import TimedFrames, fitted

CLOCK_HZ = 90_000


def h264_packets(frames: TimedFrames, options: Mapping[str, str], max_width: float = math.inf) -> Iterator[av.Packet]:
    """A bare stream, whose `pts` count at CLOCK_HZ. `options` are libx264's."""
    codec = av.CodecContext.create("libx264", "w")
    assert isinstance(codec, av.VideoCodecContext)
    return _encode(codec, frames, options, max_width)


def write_mp4(
    out: Path | BinaryIO, frames: TimedFrames, options: Mapping[str, str], max_width: float = math.inf
) -> None:
    """The same frames and options give the same bytes."""
    with av.open(out, "w", format="mp4", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("libx264", FRAME_HZ)
        for packet in _encode(stream.codec_context, frames, options, max_width):
            packet.stream = stream
            container.mux(packet)


def _encode(
    codec: av.VideoCodecContext, frames: TimedFrames, options: Mapping[str, str], max_width: float
) -> Iterator[av.Packet]:
    scaler, tick = VideoReformatter(), Fraction(1, CLOCK_HZ)
    for time_s, frame in frames:
        if not codec.is_open:
            codec.width, codec.height = fitted(frame, max_width)
            codec.pix_fmt, codec.time_base, codec.framerate = "yuv420p", tick, Fraction(FRAME_HZ)
            codec.options = dict(options)
        planar = scaler.reformat(frame, codec.width, codec.height, "yuv420p", threads=1)
        planar.pts, planar.time_base = round(time_s * CLOCK_HZ), tick
        planar.pict_type = av.video.frame.PictureType.NONE
        yield from codec.encode(planar)
    if codec.is_open:
        yield from codec.encode()
