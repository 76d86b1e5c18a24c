"""Opening a recording's video, and decoding it strictly. Needs PyAV alone."""

import re
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from baton_models.support.errors import BatonError

MAX_PIXELS = 4096 * 4096
_BLANKED = re.compile(rb"\x00\x00\x00[^\x00\x01]")
"""Never occurs in a whole H.264 or HEVC byte stream, and ends nearly every run of bytes that a disk has zeroed."""

# Playlists and reference files name other files and URLs. Neither their demuxers nor any protocol is allowed, and
# with video decoders alone allowed, probing a file can't decode its sound.
_OPEN_OPTIONS = {
    "format_whitelist": "mpegts,hevc,h264,mov,matroska",
    "protocol_whitelist": "none",
    "codec_whitelist": "h264,hevc,mpeg4",
    "max_pixels": str(MAX_PIXELS),
}
# Stop at the first fault instead of concealing it.
_STRICT = {"err_detect": "crccheck+bitstream+buffer+explode", "max_pixels": str(MAX_PIXELS)}


class VideoError(BatonError):
    """A video can't be decoded. The message gives the cause, and never a path."""


@contextmanager
def open_video(file: BinaryIO) -> Iterator[tuple[InputContainer, VideoStream]]:
    """The file's container, told by content, and its first video stream. Every other stream is discarded unread."""
    try:
        with av.open(_Nameless(file), "r", options=_OPEN_OPTIONS, metadata_errors="ignore") as container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise VideoError("it holds no video")
            stream = container.streams.video[0]
            if stream.codec_context.name not in _OPEN_OPTIONS["codec_whitelist"].split(","):
                raise VideoError(f"it is coded as {stream.codec_context.name}, not as H.264, HEVC or MPEG-4")
            for other in container.streams:
                if other.index != stream.index:
                    other.discard = av.stream.Discard.all
            stream.codec_context.options = dict(_STRICT)
            # Files are decoded side by side instead; FFmpeg's own threads would report a fault frames too late.
            stream.codec_context.thread_count = 1
            yield container, stream
    except av.FFmpegError as error:
        raise VideoError(f"it is no readable video ({error.strerror})") from None


class _Nameless:
    """A file without its name, so that FFmpeg neither trusts an extension nor quotes a path."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.seek, self.tell = file.read, file.seek, file.tell


def is_raw(container: InputContainer) -> bool:
    """A bare byte stream, which has no clock."""
    return container.format.name in ("hevc", "h264")


def decode(
    container: InputContainer, stream: VideoStream, chosen: Iterable[av.Packet] | None = None
) -> Iterator[av.VideoFrame]:
    """Every frame once, in display order. Damage is an error, except in a last frame that the power cut short."""
    byte_stream = is_raw(container)
    frames, packets, damaged = 0, 0, False
    for packet in container.demux(stream) if chosen is None else chosen:
        if damaged and packet.size:
            raise VideoError(f"it is damaged after frame {frames}")
        # FFmpeg would pass over the frames before the first key frame, and all others would get their times.
        if packets == 0 and packet.size and not packet.is_keyframe:
            raise VideoError("its start is missing")
        packets += packet.size > 0
        damaged |= packet.is_corrupt or (byte_stream and _BLANKED.search(bytes(packet)) is not None)
        try:
            decoded = stream.decode(packet)
        except av.FFmpegError:
            damaged = True
            continue
        for frame in decoded:
            damaged |= frame.is_corrupt
            if not frame.is_corrupt:
                frames += 1
                yield frame
    if frames == 0:
        raise VideoError("it holds no whole frame")
    if packets < stream.frames - 1:
        raise VideoError(f"it ends after {packets} of the {stream.frames} frames that it lists")


def numbered_frames(
    container: InputContainer, stream: VideoStream, wanted: Container[int] | None = None
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Frames with their place in the file. Of raw HEVC, those that no `wanted` frame is built on may be left out."""
    if wanted is None or container.format.name != "hevc" or stream.codec_context.has_b_frames:
        return enumerate(decode(container, stream))

    def needed() -> Iterator[av.Packet]:
        waiting: list[av.Packet] = []
        for index, packet in enumerate(container.demux(stream)):
            if packet.is_keyframe and waiting:
                waiting.clear()
                stream.codec_context.flush_buffers()
            packet.pts = index
            waiting.append(packet)
            # The first frame shows that the start is whole, and the last may be held beyond its own time.
            if index in wanted or index == 0 or not packet.size:
                yield from waiting
                waiting.clear()

    return ((frame.pts or 0, frame) for frame in decode(container, stream, needed()))
