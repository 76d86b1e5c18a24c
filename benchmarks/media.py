"""The light encoder and pose on the CPU, each beside a plain loop that gives the same frames to the same model, and
what the CPU must do for each clip that V-JEPA2 gets on a GPU."""

import importlib.util
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
import psutil

from baton_assets.features.extraction import Extractor, extract
from baton_assets.support.pool import cores
from baton_assets.video.sampling import picture
from benchmarks.figures import Figure, Skipped, cpu_seconds, wall_seconds
from benchmarks.media_gpu import repeated
from benchmarks.video_files import cabin_minute, road_minute

Model = Callable[[np.ndarray], object]


def _plain_loop(file: Path, minutes: int, model: Model) -> None:
    for _ in range(minutes):
        with av.open(file) as container:
            for index, frame in enumerate(container.decode(video=0)):
                if index % 10 == 0:
                    model(frame.to_ndarray(format="rgb24"))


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


def _compare(name: str, file: Path, large: bool, extractor: Extractor, references: dict[str, Model]) -> list[Figure]:
    import torch

    def run(minutes: int, cache: str) -> None:
        extract(repeated(file, minutes), extractor, file.with_name(f"{file.name}.{cache}"))

    with av.open(file) as container:
        frame = next(container.decode(video=0))
    extractor.encode([[extractor.prepare(frame, av.video.reformatter.VideoReformatter())]])
    minutes, figures = 4 if large else 2, []
    if large:
        short, long = (_peak_mib(partial(run, count, str(count))) for count in (minutes, 3 * minutes))
        figures.append(Figure(f"{name}, peak memory on a long route", "MiB", long, short, "a third as long", "flat"))
    own = wall_seconds(partial(run, minutes, "timed")) / minutes
    torch.set_num_threads(cores())
    for reference, model in references.items():
        model(frame.to_ndarray(format="rgb24"))
        plain = wall_seconds(partial(_plain_loop, file, minutes // 2, model)) / (minutes // 2)
        figures.append(Figure(name, "s a minute of video", own, plain, reference, "2×"))
    return figures


def _light(scratch: Path, large: bool) -> list[Figure]:
    import torch
    from transformers import BitImageProcessorPil, Dinov2Model

    from baton_assets.features.encoders import LIGHT_SIZE, load_encoder
    from baton_assets.features.settings import ENCODERS, LIGHT

    model = Dinov2Model.from_pretrained(ENCODERS[LIGHT])
    processor = BitImageProcessorPil.from_pretrained(ENCODERS[LIGHT])

    @torch.inference_mode()
    def stock(pixels: np.ndarray, **settings: Any) -> np.ndarray:
        return model(**processor(pixels, return_tensors="pt", **settings)).last_hidden_state.mean(dim=1)[0].numpy()

    whole = partial(stock, do_center_crop=False, size={"width": LIGHT_SIZE[0], "height": LIGHT_SIZE[1]})
    references: dict[str, Any] = {"plain loop, stock 224×224 crop": stock, "plain loop, Baton's 224×140 input": whole}
    return _compare("light encoder", road_minute(scratch), large, load_encoder(LIGHT), references)


def _pose(scratch: Path, large: bool) -> list[Figure]:
    import cv2

    from baton_assets.features.pose import find_driver, load_pose
    from baton_assets.video.weights import blazepose_file
    from tests.features.cabins import cabin

    net = cv2.dnn.readNetFromTFLite(str(blazepose_file()))

    def landmarks(square: np.ndarray) -> tuple[np.ndarray, float]:
        net.setInput(cv2.dnn.blobFromImage(square))
        points, presence = net.forward(["Identity", "Identity_1"])
        return points, presence.item()

    scene = cabin()
    video = cabin_minute(scratch / "driver.hevc", (np.roll(scene, index % 20, axis=1) for index in range(60)))
    references: dict[str, Model] = {"plain loop, OpenCV": partial(find_driver, landmarks, right_hand_drive=False)}
    return _compare("pose", video, large, load_pose(False), references)


def _feeding(scratch: Path) -> list[Figure]:
    """The whole of extraction but the model, and the shares of it that come before scaling."""
    from baton_assets.features.encoders import CLIP_FRAMES, centre_crop

    def cpu_ms(name: str, prepare: Callable[..., Any]) -> float:
        def encode(clips: list[list[np.ndarray]]) -> np.ndarray:
            return np.stack([frame for clip in clips for frame in clip])[::CLIP_FRAMES, :1, 0, 0]

        work = partial(
            extract,
            segments,
            Extractor(name, 1, 8, prepare, encode, tuple(range(CLIP_FRAMES))[::-1], 4, 16, 1),
            scratch,
        )
        return 1000 * cpu_seconds(work) / len(work()[0])

    segments, dot = repeated(cabin_minute(scratch / "texture.hevc"), 1), np.zeros((1, 1, 3), np.uint8)
    whole = cpu_ms("whole", partial(centre_crop, side=256))
    converted = cpu_ms("converted", lambda frame, scaler: picture(frame, scaler)[:1, :1].copy())
    decoded = cpu_ms("decoded", lambda *_: dot)
    name = "ViT-L's input from 1928×1208 HEVC"
    return [
        Figure(name, "CPU ms a clip", whole, target="53, for 300 clips/s on 16 cores"),
        Figure(f"{name}: decoding", "%", 100 * decoded / whole),
        Figure(f"{name}: colour conversion", "%", 100 * (converted - decoded) / whole),
        Figure(f"{name}: scaling and stacking", "%", 100 * (whole - converted) / whole),
    ]


def measure(scratch: Path, large: bool) -> list[Figure | Skipped]:
    if not all(map(importlib.util.find_spec, ("transformers", "ai_edge_litert", "skimage"))):
        return [Skipped("the light encoder and pose", "needs the media and dev extras", "2×")]
    return [*_light(scratch, large), *_pose(scratch, large), *_feeding(scratch)]
