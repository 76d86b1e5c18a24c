"""From a torch module to a model of the registry: its inputs, loss, choice of epoch and stored files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
import torch
from scipy.special import expit, softmax
from sklearn.metrics import average_precision_score, f1_score
from torch import Tensor, nn
from torch.nn import functional

from baton_models.neural import layers, loop, weights
from baton_models.neural.hardware import device
from baton_models.neural.layers import Layout
from baton_models.neural.sources import Batch
from baton_models.neural.streams import Batches, Reading, fit_scaling, read_streams
from baton_models.spec import RunSpec
from baton_models.support.errors import UsageError
from baton_models.training import options
from baton_models.training.examples import MAX_CLASS_WEIGHT, Examples
from baton_models.training.modalities import full_names, wanted_features
from baton_models.training.registry import ALL_TASKS, Fitted, Job, Model
from baton_models.training.shared import input_digest, remembered

PROTOCOL = loop.Settings(capture=True)
QUICK = loop.Settings(epochs=5, warm_up=1, patience=2, batch=128, learning_rate=5e-3)
QUICK_WINDOWS, QUICK_STRIDE = 5000, 5
VIDEO_BATCH = 512
LABEL_SMOOTHING = 0.1
TEACHER_WEIGHT = 8.0
_TRAINING = {"learning_rate": (1e-6, 1.0), "epochs": (1, 1000)}
_SIZE = {"width": (16, 2048), "dropout": (0.0, 0.9)}
"""The options that every network takes, with their bounds. One that is None keeps the network's own setting."""


@dataclass(frozen=True)
class Classifier:
    network: Callable[[Layout], nn.Module]
    """Builds the module, which maps a batch of streams to logits (examples, outputs)."""
    features: str = ""
    """The default of the option of that name."""
    context_s: float | None = None
    """Likewise, for a network that reads a long context at 2 Hz instead of the window's grid."""
    statistics: bool = False
    """The batch also holds the signals' statistics."""
    settings: loop.Settings = loop.Settings()  # noqa: RUF009 - frozen
    teacher: Callable[[Job], np.ndarray] | None = None
    """Gives a probability for each training window, which the network learns beside its label."""

    def model(self, tasks: tuple[str, ...] = ALL_TASKS, inputs: str | None = None) -> Model:
        taken: dict[str, object] = {"features": self.features, **dict.fromkeys(_TRAINING | _SIZE)}
        taken |= {"context_s": self.context_s} if self.context_s else {}
        return Model(self.fit, self.predict, tasks, inputs, wanted_features, taken, fit_seeds=self.fit_seeds)

    def fit(self, job: Job) -> Fitted:
        return next(self.fit_seeds([job]))

    def fit_seeds(self, jobs: Sequence[Job]) -> Iterator[Fitted]:
        """The inputs are read once for all seeds."""
        job = jobs[0]
        if job.spec.quick:
            most = QUICK_WINDOWS // 3 if self.context_s else QUICK_WINDOWS
            job = replace(job, train=job.train.at_most(most), val=job.val.at_most(most // 2))
        reading = self.reading(job.train)
        settings = self.settings_for(reading, job.spec)
        streams = read_streams(job.train, reading)
        scaling, shapes = fit_scaling(streams), {name: stream.shape for name, stream in streams.items()}
        taught = {"teacher": self.teacher(job).astype(np.float32)} if self.teacher else {}
        source = Batches(streams, scaling, label=job.train.labels, **taught)
        del streams
        val = Batches(read_streams(job.val, reading), scaling) if job.val.varied else None
        about = {"reading": asdict(reading), "shapes": shapes, "training_windows": len(job.train)}
        for trained in loop.train_seeds(
            partial(self.network, _layout(job.train, shapes)),
            source,
            loss_for(job.train),
            (lambda network: _val_score(job.val, _logits(network, val))) if val else None,
            settings,
            [loop.Start(one.seed, one.checkpoint, one.save_checkpoint) for one in jobs],
        ):
            files = {"weights.safetensors": trained.weights(), "scaling.safetensors": weights.to_bytes(scaling)}
            yield Fitted(files, about | trained.record())

    def predict(self, fitted: Fitted, examples: Examples) -> np.ndarray:
        layout = _layout(examples, fitted.chosen["shapes"])
        network = loop.restore(partial(self.network, layout), fitted.files["weights.safetensors"])
        reading, stored = Reading(**fitted.chosen["reading"]), fitted.files["scaling.safetensors"]
        scaling = weights.from_bytes(stored)
        # A stream without a mean is masked throughout.
        scaling |= {name: scaling[name] * np.nan for name in _hidden(examples) if name in scaling}
        name = input_digest(reading, stored, device())
        source = remembered(examples, name, lambda: Batches(read_streams(examples, reading), scaling))
        logits = _logits(network, source).astype(np.float64)
        return softmax(logits, axis=1) if examples.form == "action" else expit(logits)

    def reading(self, examples: Examples) -> Reading:
        spec = examples.spec
        features = full_names(examples, wanted_features(spec))
        context_s = options.context_s(spec)
        if self.context_s and not context_s:
            raise UsageError(f"{spec.model} needs a context_s")
        return Reading(features, context_s, QUICK_STRIDE if spec.quick else 1, self.statistics)

    def settings_for(self, reading: Reading, spec: RunSpec) -> loop.Settings:
        settings, given = QUICK if spec.quick else self.settings, options.given_numbers(spec, _TRAINING)
        if any(kind.startswith("video") for kind in reading.features):
            given["batch"] = min(settings.batch, VIDEO_BATCH)
        if "epochs" in given:
            given["warm_up"] = min(settings.warm_up, given["epochs"] // 3)
        return replace(settings, **given)


def loss_for(train: Examples) -> Callable[[nn.Module, Batch], Tensor]:
    form = train.form
    if form == "action":
        class_weights = train.class_weights()
    else:
        positives = train.labels.reshape(len(train), -1).sum(axis=0)
        class_weights = np.clip((len(train) - positives) / np.maximum(positives, 1), 1, MAX_CLASS_WEIGHT)
    weight = torch.tensor(class_weights, dtype=torch.float32, device=device())

    def loss(network: nn.Module, batch: Batch) -> Tensor:
        logits = network({name: batch[name] for name in batch if name not in ("label", "teacher")}).float()
        if form == "action":
            # torch's own weighted mean of a smoothed loss waits for the GPU, which a CUDA graph can't record.
            each = functional.cross_entropy(
                logits, batch["label"], weight, reduction="none", label_smoothing=LABEL_SMOOTHING
            )
            return each.sum() / weight[batch["label"]].sum()
        logits = logits.view_as(batch["label"])
        value = functional.binary_cross_entropy_with_logits(logits, batch["label"], pos_weight=weight)
        if "teacher" in batch:
            value = value + TEACHER_WEIGHT * functional.binary_cross_entropy_with_logits(logits, batch["teacher"])
        return value

    return loss


def _hidden(examples: Examples) -> tuple[str, ...]:
    return (*examples.hidden, "statistics") if "signals" in examples.hidden else examples.hidden


def _layout(examples: Examples, shapes: dict[str, tuple[int, int]]) -> Layout:
    size = replace(layers.SMALL if examples.spec.quick else layers.FULL, **options.given_numbers(examples.spec, _SIZE))
    if size.width % (2 * size.heads):
        raise UsageError(f"width is a multiple of {2 * size.heads}, not {size.width}")
    return Layout(shapes, examples.channels, examples.outputs, size)


def _logits(network: nn.Module, source: Batches) -> np.ndarray:
    batch = PROTOCOL.batch if device().type == "cuda" else VIDEO_BATCH
    return loop.infer(network, source, batch).reshape(len(source), -1)


def _val_score(val: Examples, logits: np.ndarray) -> float:
    """The task's headline: macro F1 for actions, else the average precision of each label that occurs."""
    if val.form == "action":
        return f1_score(val.labels, logits.argmax(axis=1), average="macro")
    columns = zip(val.labels.reshape(len(val), -1).T, logits.T, strict=True)
    return float(np.mean([average_precision_score(labels, scores) for labels, scores in columns if labels.any()]))
