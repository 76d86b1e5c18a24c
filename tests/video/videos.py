"""Small videos in the recordings' formats."""

import io
import itertools
from fractions import Fraction

import av
import numpy as np

FORMATS = {".ts": ("mpegts", "libx264"), ".hevc": ("hevc", "libx265"), ".mp4": ("mp4", "libx264")}


def write_video(path, frames, pts=None, bit_rate=None, sound=False, metadata=None, key_step=20, x265=""):
    """20 frames a second; as from a comma device, none is reordered, except in MP4."""
    container_format, codec = FORMATS[path.suffix]
    frames = iter(frames)
    first = next(frames)
    options = {"preset": "veryfast" if codec == "libx264" else "ultrafast", "g": str(key_step)}
    if codec == "libx265":
        options["x265-params"] = f"log-level=none:bframes=0:wpp=0:keyint={key_step}:{x265}"
    options |= {} if path.suffix == ".mp4" else {"bf": "0"}
    options |= {"b": str(bit_rate)} if bit_rate else {"crf": "16"}
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", format=container_format) as container:
        container.metadata.update(metadata or {})
        stream = container.add_stream(codec, 20, options=options)
        stream.codec_context.height, stream.codec_context.width = first.shape[:2]
        if sound:
            track = container.add_stream("aac", 16000, layout="mono")
            noise = np.random.default_rng(0).normal(0, 0.1, (1, 16000)).astype(np.float32)
            samples = av.AudioFrame.from_ndarray(noise, format="fltp", layout="mono")
            samples.sample_rate, samples.pts = 16000, 0
            container.mux([*track.encode(samples), *track.encode()])
        for index, pixels in enumerate(itertools.chain([first], frames)):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24")
            frame.pts, frame.time_base = index if pts is None else int(pts[index]), Fraction(1, 20)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def with_packet_zeroed(data, number):
    """The end of one frame's bytes is zeroed, as by a bad disk. Its header stays."""
    with av.open(io.BytesIO(data)) as container:
        end = data.index(tail := bytes(list(container.demux(video=0))[number])[-14:]) + len(tail)
    return data[: end - 11] + bytes(9) + b"\x55\x55" + data[end:]


def moving_texture(count, size, seed=0):
    width, height = size
    coarse = np.random.default_rng(seed).integers(0, 256, (height // 12 + 1, width // 6, 3), np.uint8)
    frame = av.VideoFrame.from_ndarray(coarse, format="rgb24")
    texture = frame.reformat(2 * width, height, interpolation="BICUBIC").to_ndarray()
    for index in range(count):
        left = 3 * index % width
        yield texture[:, left : left + width]


def numbered(numbers):
    """Frames that spell a 12-bit number in black and white bars."""
    for number in numbers:
        bars = np.repeat((number >> np.arange(12) & 1) * 255, 8).astype(np.uint8)
        yield np.broadcast_to(bars[None, :, None], (64, 96, 3))


def read_number(pixels):
    return int(((pixels[32, 4::8, 1] > 127) << np.arange(12)).sum())


def read_frames(path):
    with av.open(path) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
