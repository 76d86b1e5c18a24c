"""Opening a recording's video, and checking that it decodes. Needs PyAV alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from baton_models.errors import BatonError

MAX_PIXELS = 4096 * 4096
_TS_PACKET = 188
_TS_SYNC = 0x47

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
            yield container, stream
    except av.FFmpegError as error:
        raise VideoError(f"it is no readable video ({error.strerror})") from None


class _Nameless:
    """A file without its name, so that FFmpeg neither trusts an extension nor quotes a path."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.seek, self.tell = file.read, file.seek, file.tell


def decode(container: InputContainer, stream: VideoStream) -> Iterator[av.VideoFrame]:
    """Every frame once, in display order. Damage is an error, except in a last frame that the power cut short."""
    count, damaged = 0, False
    for packet in container.demux(stream):
        if damaged and packet.size:
            raise VideoError(f"it is damaged after frame {count}")
        try:
            frames = stream.decode(packet)
        except av.FFmpegError:
            damaged = True
            continue
        damaged |= packet.is_corrupt
        for frame in frames:
            if frame.is_corrupt:
                damaged = True
            else:
                count += 1
                yield frame
    if count == 0:
        raise VideoError("it holds no whole frame")


def video_fault(file: BinaryIO, role: str) -> str | None:
    """Why the video does not decode whole, or None if it does. `file` must be seekable."""
    try:
        with open_video(file) as (container, stream):
            # Nobody looks at these frames, and faults show in parsing, so the filters that beautify them are skipped.
            stream.codec_context.options |= {"skip_loop_filter": "all"}
            stream.codec_context.thread_count = 1
            for _ in decode(container, stream):
                pass
    except VideoError as error:
        return f"{role} does not decode: {error}"
    return None
