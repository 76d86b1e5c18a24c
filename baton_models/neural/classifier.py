"""From a torch module to a model of the registry: its inputs, loss, choice of epoch and stored files."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
import torch
from scipy.special import expit, softmax
from sklearn.metrics import average_precision_score, f1_score
from torch import Tensor, nn
from torch.nn import functional

from baton_models.neural import layers, loop, weights
from baton_models.neural.layers import Layout
from baton_models.neural.streams import Batches, Reading, fit_scaling, read_streams
from baton_models.store.feature_tables import STEP_S
from baton_models.support.errors import UsageError
from baton_models.training.examples import MAX_CLASS_WEIGHT, Examples
from baton_models.training.modalities import full_names, wanted_features
from baton_models.training.registry import ALL_TASKS, Fitted, Job, Model

QUICK = loop.Settings(epochs=5, warm_up=1, patience=2, batch=128, learning_rate=5e-3)
QUICK_WINDOWS, QUICK_STRIDE = 5000, 5
VIDEO_BATCH = 512
MAX_CONTEXT_S = 120
LABEL_SMOOTHING = 0.1
TEACHER_WEIGHT = 8.0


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
        options = {"features": self.features} | ({"context_s": self.context_s} if self.context_s else {})
        return Model(self.fit, self.predict, tasks, inputs, wanted_features, options)

    def fit(self, job: Job) -> Fitted:
        if job.spec.quick:
            most = QUICK_WINDOWS // 3 if self.context_s else QUICK_WINDOWS
            job = replace(job, train=job.train.at_most(most), val=job.val.at_most(most // 2))
        reading = self.reading(job.train)
        settings = self.settings_for(reading, job.spec.quick)
        streams = read_streams(job.train, reading)
        scaling, shapes = fit_scaling(streams), {name: stream.shape for name, stream in streams.items()}
        taught = {"teacher": self.teacher(job).astype(np.float32)} if self.teacher else {}
        source = Batches(streams, scaling, label=job.train.labels, **taught)
        del streams
        val = Batches(read_streams(job.val, reading), scaling) if job.val.varied else None
        trained = loop.train(
            partial(self.network, _layout(job.train, shapes)),
            source,
            loss_for(job.train),
            (lambda network: _val_score(job.val, _logits(network, val))) if val else None,
            settings,
            job.seed,
            job.checkpoint,
            job.save_checkpoint,
        )
        chosen = {"reading": asdict(reading), "shapes": shapes, "training_windows": len(job.train)} | trained.record()
        return Fitted(
            {"weights.safetensors": trained.weights(), "scaling.safetensors": weights.to_bytes(scaling)}, chosen
        )

    def predict(self, fitted: Fitted, examples: Examples) -> np.ndarray:
        layout = _layout(examples, fitted.chosen["shapes"])
        network = loop.restore(partial(self.network, layout), fitted.files["weights.safetensors"])
        scaling = weights.from_bytes(fitted.files["scaling.safetensors"])
        # A stream without a mean is masked throughout.
        scaling |= {name: scaling[name] * np.nan for name in _hidden(examples) if name in scaling}
        source = Batches(read_streams(examples, Reading(**fitted.chosen["reading"])), scaling)
        logits = _logits(network, source).astype(np.float64)
        return softmax(logits, axis=1) if examples.form == "action" else expit(logits)

    def reading(self, examples: Examples) -> Reading:
        spec = examples.spec
        features = full_names(examples, wanted_features(spec))
        context_s = spec.settings.get("context_s")
        if self.context_s and not (isinstance(context_s, int | float) and STEP_S <= context_s <= MAX_CONTEXT_S):
            raise UsageError(f"context_s is a time from {STEP_S} to {MAX_CONTEXT_S} s, not {context_s!r}")
        return Reading(features, context_s, QUICK_STRIDE if spec.quick else 1, self.statistics)

    def settings_for(self, reading: Reading, quick: bool) -> loop.Settings:
        if quick:
            return QUICK
        with_video = any(kind.startswith("video") for kind in reading.features)
        return replace(self.settings, batch=min(self.settings.batch, VIDEO_BATCH)) if with_video else self.settings


def loss_for(train: Examples) -> Callable[[nn.Module, loop.Batch], Tensor]:
    form = train.form
    if form == "action":
        class_weights = train.class_weights()
    else:
        positives = train.labels.reshape(len(train), -1).sum(axis=0)
        class_weights = np.clip((len(train) - positives) / np.maximum(positives, 1), 1, MAX_CLASS_WEIGHT)
    weight = torch.tensor(class_weights, dtype=torch.float32, device=loop.device())

    def loss(network: nn.Module, batch: loop.Batch) -> Tensor:
        logits = network({name: batch[name] for name in batch if name not in ("label", "teacher")}).float()
        if form == "action":
            return functional.cross_entropy(logits, batch["label"], weight, label_smoothing=LABEL_SMOOTHING)
        logits = logits.view_as(batch["label"])
        value = functional.binary_cross_entropy_with_logits(logits, batch["label"], pos_weight=weight)
        if "teacher" in batch:
            value = value + TEACHER_WEIGHT * functional.binary_cross_entropy_with_logits(logits, batch["teacher"])
        return value

    return loss


def _hidden(examples: Examples) -> tuple[str, ...]:
    return (*examples.hidden, "statistics") if "signals" in examples.hidden else examples.hidden


def _layout(examples: Examples, shapes: dict[str, tuple[int, int]]) -> Layout:
    return Layout(shapes, examples.channels, examples.outputs, layers.SMALL if examples.spec.quick else layers.FULL)


def _logits(network: nn.Module, source: Batches) -> np.ndarray:
    return loop.infer(network, source, VIDEO_BATCH).reshape(len(source), -1)


def _val_score(val: Examples, logits: np.ndarray) -> float:
    """The task's headline: macro F1 for actions, else the average precision of each label that occurs."""
    if val.form == "action":
        return f1_score(val.labels, logits.argmax(axis=1), average="macro")
    columns = zip(val.labels.reshape(len(val), -1).T, logits.T, strict=True)
    return float(np.mean([average_precision_score(labels, scores) for labels, scores in columns if labels.any()]))
