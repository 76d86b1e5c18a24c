"""Fitting the world model on the training routes, without labels, and describing windows with it."""

from dataclasses import asdict, replace
from functools import partial

import numpy as np
import polars as pl
import torch

from baton_models.neural import layers, loop, weights, world
from baton_models.neural.hardware import device
from baton_models.neural.sources import Batch
from baton_models.neural.streams import SCALING_ROWS, Batches, Reading, Stream, fit_scaling, read_streams
from baton_models.spec import SEEDS
from baton_models.store.feature_tables import STEP_S
from baton_models.support.errors import BatonError, UsageError
from baton_models.training.examples import Examples
from baton_models.training.modalities import principal_axes
from baton_models.training.model_code import baseline_version
from baton_models.training.registry import Fitted, Job
from baton_models.training.shared import input_digest

CONTEXT_S = 8.0
SPACING_S = 2.0
"""Between the ends of two training sequences."""
FULL = loop.Settings(batch=512, capture=True)
QUICK = loop.Settings(epochs=4, warm_up=1, patience=2, batch=64, learning_rate=1e-2)
QUICK_SEQUENCES = 3000
WEIGHTS, SCALING = "world.safetensors", "world_scaling.safetensors"
SEED = SEEDS[0]


def fit(job: Job, cameras: dict[str, str]) -> Fitted:
    """`cameras` holds the video features' full names by kind.

    The world model reads no label. So all seeds share it, and so do runs of other tasks, horizons and blocks.
    """
    if not cameras:
        raise UsageError("a world model needs video_road or video_cabin among its features")
    reading, quick = Reading(cameras, CONTEXT_S), job.spec.quick
    train, val = _driving(job.train, "train"), _driving(job.train, "val")
    if not len(train):
        raise BatonError(f"the world model can't be fitted: the train part under {job.spec.scheme} has no window")
    if quick:
        train, val = train.at_most(QUICK_SEQUENCES), val.at_most(QUICK_SEQUENCES // 5)
    streams, settings = read_streams(train, reading), QUICK if quick else FULL
    val_streams = read_streams(val, reading) if len(val) else {}
    arrays = (array for stream in (*streams.values(), *val_streams.values()) for array in (stream.rows, stream.index))
    name = f"world-{input_digest(reading, settings, quick, baseline_version('latent_wm'), *arrays)}"
    about = {"reading": asdict(reading), "sequences": len(train)}
    fitted = job.once(name, lambda: _train(job, streams, val_streams, settings))
    return Fitted(fitted.files, about | fitted.chosen)


def _train(job: Job, streams: dict[str, Stream], val_streams: dict[str, Stream], settings: loop.Settings) -> Fitted:
    scaling, shapes = fit_scaling(streams), {name: stream.shape for name, stream in streams.items()}
    held_out = Batches(val_streams, scaling) if val_streams else None

    def build() -> world.WorldModel:
        network = _network(shapes, job.spec.quick)
        for name, camera in network.cameras.items():
            camera.get_buffer("axes").copy_(_principal_axes(streams[name], scaling[name]))
        return network

    def likelihood(network: world.WorldModel) -> float:
        assert held_out is not None
        losses = loop.infer(network, held_out, 512, lambda _, batch: world.loss(network, batch).expand(_count(batch)))
        return -losses.mean()

    source, score = Batches(streams, scaling), likelihood if held_out else None
    trained = loop.train(build, source, world.loss, score, settings, SEED, job.checkpoint, job.save_checkpoint)
    files = {WEIGHTS: trained.weights(), SCALING: weights.to_bytes(scaling)}
    return Fitted(files, {"shapes": shapes} | trained.record())


def restore(fitted: Fitted, examples: Examples) -> tuple[world.WorldModel, Batches]:
    """The stored network, and the examples as it reads them."""
    build = partial(_network, fitted.chosen["shapes"], examples.spec.quick)
    scaling = weights.from_bytes(fitted.files[SCALING])
    source = Batches(read_streams(examples, Reading(**fitted.chosen["reading"])), scaling)
    return loop.restore(build, fitted.files[WEIGHTS]), source


def describe(fitted: Fitted, examples: Examples) -> np.ndarray:
    """Per window and camera: what the model expects, how unsure it is, and how wrong it was about the clips seen."""
    return loop.infer(*restore(fitted, examples), 256 if device().type == "cpu" else 1024, world.summary)


def _driving(examples: Examples, part: str) -> Examples:
    """All of a part's driving, whoever is in control. The windows keep the run's task, and so its channels."""
    windows = examples.bench.windows("action", part, scheme=examples.spec.scheme)
    spaced = windows.filter(pl.int_range(pl.len()).over("route_id") % round(SPACING_S / STEP_S) == 0)
    return replace(examples, windows=spaced.select("window_id", "route_id", "end_s", task=pl.lit(examples.spec.task)))


def _network(shapes: dict[str, tuple[int, int]], quick: bool) -> world.WorldModel:
    return world.WorldModel(layers.Layout(shapes, [], 0, layers.SMALL if quick else layers.FULL))


def _count(batch: Batch) -> int:
    return len(next(iter(batch.values())))


def _principal_axes(stream: Stream, scaling: torch.Tensor) -> torch.Tensor:
    mean, deviation = scaling.numpy()
    return torch.tensor(principal_axes((stream.rows[:: len(stream.rows) // SCALING_ROWS + 1] - mean) / deviation))
