"""V-JEPA2 ViT-L beside the stock pipeline, and blurring, from video files. Without a GPU it measures nothing.

ViT-L's weights are randomly initialised, since speed does not depend on training, unless BATON_VJEPA2 names a model.
"""

import importlib.util
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import av
import numpy as np

from baton_assets.features.extraction import extract
from baton_assets.video.sampling import Segment
from baton_models.support.machine import torch_has_gpu
from benchmarks.figures import Figure, Skipped, wall_seconds
from benchmarks.video_files import FRAMES, cabin_minute, joined_mp4, road_minute

_FIRST_S = 0.26
"""A route's clock is not in step with its key frames. This phase leaves a typical share of frames undecoded."""


def repeated(file: Path, minutes: int) -> list[Segment]:
    return [
        Segment(lambda: file.open("rb"), {k: _FIRST_S + (n * FRAMES + k) / 20 for k in range(FRAMES)})
        for n in range(minutes)
    ]


def _blurring(road: Path, cabin: Path) -> Iterator[Figure]:
    from baton_assets.video.blur import blur_video
    from baton_assets.video.detector import load_detector

    detect = load_detector()
    for video, camera in ((road, "road"), (cabin, "cabin")):
        with video.open("rb") as file:
            seconds = wall_seconds(partial(blur_video, file, video.with_name("blurred.mp4"), camera, detect))  # type: ignore[arg-type]
        yield Figure(f"blurring {video.name} with a GPU", "s a minute of video", seconds)


def measure(scratch: Path, large: bool) -> Iterator[Figure | Skipped]:
    if not (all(map(importlib.util.find_spec, ("transformers", "torchvision"))) and torch_has_gpu()):
        needs = "needs a GPU, the media extra and, for the stock pipeline, torchvision"
        yield Skipped("V-JEPA2 ViT-L from video files, and blurring", needs, "300 clips/s")
        return
    import torch
    from transformers import VJEPA2Config, VJEPA2Model, VJEPA2VideoProcessor

    from baton_assets.features.encoders import load_encoder

    source = os.environ.get("BATON_VJEPA2")
    if source is None:
        source = str(scratch / "random-vitl")
        with torch.device("cuda"):
            VJEPA2Model(VJEPA2Config()).save_pretrained(source)
    stock, processor = VJEPA2Model.from_pretrained(source).cuda().eval(), VJEPA2VideoProcessor()
    road, cabin = road_minute(scratch), cabin_minute(scratch / "dcamera.hevc")

    def stock_rows(dtype: torch.dtype) -> np.ndarray:
        with av.open(road) as container:
            frames = np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
        clips = [frames[np.arange(end - 15, end + 1) * 20 // 8] for end in range(16, 480, 4)]
        rows = []
        with torch.inference_mode():
            for start in range(0, len(clips), 8):
                pixels = processor(clips[start : start + 8], return_tensors="pt")["pixel_values_videos"]
                rows.append(stock.to(dtype).get_vision_features(pixels.to("cuda", dtype)).float().mean(dim=1).cpu())
        return torch.cat(rows).numpy()

    exact = stock_rows(torch.float32)
    stock_rows(torch.bfloat16)
    stock_rate = len(exact) / wall_seconds(lambda: stock_rows(torch.bfloat16))
    encoder = load_encoder(source)
    own = extract([Segment(lambda: road.open("rb"))], encoder, scratch / "first")[1][: len(exact)].astype(np.float32)
    cosine = (own * exact).sum(axis=1) / np.linalg.norm(own, axis=1) / np.linalg.norm(exact, axis=1)

    def rate(segments: list[Segment], cache: Path) -> float:
        seconds = wall_seconds(lambda: extract(segments, encoder, cache))
        return len(extract(segments, encoder, cache)[0]) / seconds

    yield Figure("ViT-L against stock float32", "least cosine", cosine.min(), target="0.999", lower_is_better=False)
    minutes = 96 if large else 32
    bundle = joined_mp4(cabin, minutes, scratch / "dcamera.mp4")
    sources = {
        "qcamera.ts": repeated(road, minutes),
        "1928×1208 HEVC": repeated(cabin, minutes),
        "one long 1928×1208 MP4": [Segment(partial(bundle.open, "rb"))],
    }
    for number, (name, segments) in enumerate(sources.items()):
        peer = (None, "") if number else (stock_rate, "stock pipeline, bfloat16")
        yield Figure(f"ViT-L from {name}", "clips/s", rate(segments, scratch / str(number)), *peer, "300", False)
    yield from _blurring(road, cabin)
