"""The light encoder and pose on the CPU, each beside a plain loop that gives the same frames to the same model."""

import importlib.util
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
import psutil

from baton_assets.corpus.pool import cores
from baton_assets.media.extraction import Extractor, extract
from benchmarks.figures import Figure, wall_seconds
from benchmarks.media_gpu import repeated
from tests.media.videos import moving_texture, write_video


def _plain_loop(file: Path, repeats: int, model: Callable[[np.ndarray], object]) -> None:
    for _ in range(repeats):
        with av.open(file) as container:
            for index, frame in enumerate(container.decode(video=0)):
                pixels = frame.to_ndarray(format="rgb24")
                if index % 10 == 0:
                    model(pixels)


def _peak_mib(work: Callable[[], object]) -> float:
    process, done = psutil.Process(), threading.Event()
    readings = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.02):
            readings.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    try:
        work()
    finally:
        done.set()
    return max(readings) / 2**20


def _compare(
    name: str,
    file: Path,
    frames: int,
    repeats: int,
    extractor: Extractor,
    references: dict[str, Callable[[np.ndarray], object]],
) -> list[Figure]:
    import torch

    def run(count: int, cache: str) -> None:
        extract(repeated(file, count, frames), extractor, file.with_name(f"{file.name}.{cache}"))

    minutes = repeats * frames / 1200
    short = _peak_mib(partial(run, repeats // 2, "short"))
    own = wall_seconds(partial(run, repeats, "timed")) / minutes
    long = _peak_mib(partial(run, repeats * 2, "long"))
    figures = [Figure(f"{name}, peak memory on a long route", "MiB", long, short, "a quarter as long", "flat")]
    torch.set_num_threads(cores())
    for reference, model in references.items():
        model(np.zeros((330, 526, 3), np.uint8))
        plain = wall_seconds(partial(_plain_loop, file, repeats, model)) / minutes
        figures.append(Figure(name, "s a minute of video", own, plain, reference, "2×"))
    return figures


def _light(scratch: Path, repeats: int) -> list[Figure]:
    import torch
    from transformers import BitImageProcessorPil, Dinov2Model

    from baton_assets.media.encoders import ENCODERS, LIGHT, LIGHT_SIZE, load_encoder

    model, processor = (
        Dinov2Model.from_pretrained(ENCODERS[LIGHT]),
        BitImageProcessorPil.from_pretrained(ENCODERS[LIGHT]),
    )

    @torch.inference_mode()
    def stock(pixels: np.ndarray, **settings: Any) -> object:
        return model(**processor(pixels, return_tensors="pt", **settings)).last_hidden_state.mean(dim=1)

    whole = partial(stock, do_center_crop=False, size={"width": LIGHT_SIZE[0], "height": LIGHT_SIZE[1]})
    references: dict[str, Any] = {"plain loop, stock 224×224 crop": stock, "plain loop, Baton's 224×140 input": whole}
    video = write_video(scratch / "qcamera.ts", moving_texture(200, (526, 330)), bit_rate=256_000)
    return _compare("light encoder", video, 200, repeats, load_encoder(LIGHT), references)


def _pose(scratch: Path, repeats: int) -> list[Figure]:
    import cv2

    from baton_assets.media.pose import find_driver, load_pose
    from baton_assets.media.weights import blazepose_file
    from tests.media.cabins import cabin

    net = cv2.dnn.readNetFromTFLite(str(blazepose_file()))

    def landmarks(square: np.ndarray) -> tuple[np.ndarray, float]:
        net.setInput(cv2.dnn.blobFromImage(square))
        points, presence = net.forward(["Identity", "Identity_1"])
        return points, presence.item()

    scene = cabin()
    frames = (np.roll(scene, index % 20, axis=1) for index in range(200))
    video = write_video(scratch / "dcamera.hevc", frames, bit_rate=10_000_000)
    references = {"plain loop, OpenCV": partial(find_driver, landmarks, right_hand_drive=False)}
    return _compare("pose", video, 200, repeats, load_pose(False), dict(references))


def measure(scratch: Path, large: bool) -> list[Figure]:
    if not all(map(importlib.util.find_spec, ("transformers", "ai_edge_litert", "skimage"))):
        return []
    repeats = 24 if large else 4
    return [*_light(scratch, repeats), *_pose(scratch, repeats)]
