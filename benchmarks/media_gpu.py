"""V-JEPA2 ViT-L on a GPU, from video files, beside the stock pipeline. Without a GPU it measures nothing.

The weights are randomly initialised, since speed does not depend on training, unless BATON_VJEPA2 names a model.
"""

import os
from pathlib import Path

import av
import numpy as np

from baton_assets.media.extraction import extract
from baton_assets.media.sampling import Segment
from benchmarks.figures import Figure, wall_seconds
from tests.media.videos import moving_texture, write_video


def repeated(file: Path, count: int, frames: int) -> list[Segment]:
    return [Segment(lambda: file.open("rb"), {k: (n * frames + k) / 20 for k in range(frames)}) for n in range(count)]


def measure(scratch: Path, large: bool) -> list[Figure]:
    import torch

    if not torch.cuda.is_available():
        return []
    from transformers import VJEPA2Config, VJEPA2Model, VJEPA2VideoProcessor

    from baton_assets.media.encoders import load_encoder

    source = os.environ.get("BATON_VJEPA2")
    if source is None:
        source = str(scratch / "random-vitl")
        with torch.device("cuda"):
            VJEPA2Model(VJEPA2Config()).save_pretrained(source)
    stock, processor = VJEPA2Model.from_pretrained(source).cuda().eval(), VJEPA2VideoProcessor()
    road, cabin = scratch / "qcamera.ts", scratch / "dcamera.hevc"
    write_video(road, moving_texture(1200, (526, 330)), bit_rate=256_000)
    write_video(cabin, moving_texture(200, (1928, 1208)), bit_rate=10_000_000)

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
    own = extract(repeated(road, 1, 1200), encoder, scratch / "first")[1][: len(exact)].astype(np.float32)
    cosine = (own * exact).sum(axis=1) / np.linalg.norm(own, axis=1) / np.linalg.norm(exact, axis=1)

    def rate(segments: list[Segment], cache: Path) -> float:
        seconds = wall_seconds(lambda: extract(segments, encoder, cache))
        return len(extract(segments, encoder, cache)[0]) / seconds

    minutes = 60 if large else 20
    return [
        Figure(
            "ViT-L from qcamera.ts",
            "clips/s",
            rate(repeated(road, minutes, 1200), scratch / "road"),
            stock_rate,
            "stock pipeline, bfloat16",
            "220",
            False,
        ),
        Figure(
            "ViT-L from 1928×1208 HEVC",
            "clips/s",
            rate(repeated(cabin, minutes * 4, 200), scratch / "cabin"),
            lower_is_better=False,
        ),
        Figure(
            "ViT-L against stock float32", "least cosine", float(cosine.min()), target="0.999", lower_is_better=False
        ),
    ]
