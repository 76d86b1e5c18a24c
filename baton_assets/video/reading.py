"""Opening a recording's video, and decoding the frames that are whole. Needs PyAV alone.

A frame is built on those before it, back to a key frame. So damage costs the frames from there to the next key frame.
"""

from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, pairwise
from typing import BinaryIO

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.video.stream import VideoStream

from baton_assets.video.damage import START_CODES, UnfinishedFrames, is_zeroed, with_tail
from baton_models.support.errors import BatonError

FRAME_HZ = 20
"""The rate of a device's cameras."""
MAX_PIXELS = 4096 * 4096
_STARTS = {"hevc": START_CODES, "h264": START_CODES, "mpegts": (b"G",)}
"""The first bytes of the formats that FFmpeg reads from wherever they begin to make sense."""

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
def open_video(file: BinaryIO, gpu: HWAccel | None = None) -> Iterator[tuple[InputContainer, VideoStream]]:
    """The file's container, told by content, and its first video stream. Every other stream is discarded unread."""
    file.seek(0)
    if not (head := file.read(4)):
        raise VideoError("it is empty")
    file.seek(0)
    try:
        with av.open(_Nameless(file), "r", options=_OPEN_OPTIONS, buffer_size=1 << 18, hwaccel=gpu) as container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise VideoError("it holds no video")
            stream = container.streams.video[0]
            if stream.codec_context.name not in _OPEN_OPTIONS["codec_whitelist"].split(","):
                raise VideoError(f"it is coded as {stream.codec_context.name}, not as H.264, HEVC or MPEG-4")
            # Every later frame would take the time of an earlier one, and so show the future.
            if not head.startswith(_STARTS.get(container.format.name, b"")):
                raise VideoError("its start is missing")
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
    container: InputContainer, stream: VideoStream, packets: Iterable[av.Packet] | None = None
) -> Iterator[av.VideoFrame | None]:
    """The whole frames in display order, with None in place of each damaged span.

    A last frame that the power cut short is left out, and is no damage. On a GPU, a frame that fails raises VideoError,
    since the fault may be the GPU's and not the file's.
    """
    frames = _decoded(container, stream, packets)
    if not is_raw(container):
        return frames
    # Nothing marks where a raw frame ends, so damage that shows in one frame may have begun in the one before.
    return (frame for frame, after in pairwise(chain(frames, [...])) if after is not None)  # type: ignore[misc]


def _decoded(
    container: InputContainer, stream: VideoStream, packets: Iterable[av.Packet] | None
) -> Iterator[av.VideoFrame | None]:
    codec, unfinished = stream.codec_context, UnfinishedFrames()
    on_cpu_hevc = codec.name == "hevc" and not codec.is_hwaccel
    needs_tail = on_cpu_hevc and is_raw(container)
    seen, broken, reported = 0, False, False
    try:
        for packet in container.demux(stream) if packets is None else packets:
            broken |= seen == 0 and not packet.is_keyframe
            seen += packet.size > 0
            if broken:
                if packet.size and not reported:
                    reported = True
                    yield None
                if not packet.is_keyframe:
                    continue
                codec.flush_buffers()
            broken = packet.is_corrupt or (codec.name != "mpeg4" and is_zeroed(bytes(packet)))
            try:
                frames = [] if broken else stream.decode(with_tail(packet) if needs_tail else packet)
            except av.FFmpegError:
                broken, frames = True, []
            for frame in frames:
                if broken := broken or frame.is_corrupt or (on_cpu_hevc and unfinished.includes(frame)):
                    break
                reported = False
                yield frame
            if broken and codec.is_hwaccel:
                raise VideoError("a frame does not decode on the GPU")
    except av.FFmpegError:  # the container itself is damaged, and nothing beyond can be found
        if not reported:
            yield None


def numbered_frames(
    container: InputContainer, stream: VideoStream, counted: bool = False, wanted: Container[int] | None = None
) -> Iterator[tuple[int | None, av.VideoFrame | None]]:
    """As `decode`, with each frame's number in the file. After damage that is None, since frames may have been lost.

    `counted` says that a raw stream is known to have lost none. Then the numbers hold throughout, and the frames that
    no `wanted` frame is built on are not decoded.
    """
    if not (counted and is_raw(container) and not stream.codec_context.has_b_frames):
        whole = True
        for number, frame in enumerate(decode(container, stream)):
            whole &= frame is not None
            yield number if whole else None, frame
        return

    def needed() -> Iterator[av.Packet]:
        waiting: list[av.Packet] = []
        for number, packet in enumerate(container.demux(stream)):
            if packet.is_keyframe and waiting:
                waiting.clear()
                stream.codec_context.flush_buffers()
            packet.pts = number
            waiting.append(packet)
            if wanted is None or number in wanted:
                yield from waiting
                waiting.clear()

    for frame in decode(container, stream, needed()):
        yield None if frame is None else frame.pts, frame


def duration_s(file: BinaryIO) -> float:
    """Nothing is decoded. A raw stream has no clock, and is taken to have a camera's rate."""
    with open_video(file) as (container, stream):
        if container.duration and not is_raw(container):
            return container.duration / av.time_base
        return sum(packet.size > 0 for packet in container.demux(stream)) / FRAME_HZ


def holds_all(file: BinaryIO, frames: int) -> bool:
    """Whether a raw stream holds exactly as many frames as its log lists. Nothing is decoded."""
    file.seek(0)
    if not file.read(4).startswith(START_CODES):
        return False
    with open_video(file) as (container, stream):
        return is_raw(container) and sum(packet.size > 0 for packet in container.demux(stream)) == frames
