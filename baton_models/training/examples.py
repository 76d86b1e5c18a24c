"""A run's windows as a model sees them: with the run's channels, and no way to ask for others by mistake."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from baton_models.loader import inputs
from baton_models.loader.benchmark import Benchmark
from baton_models.spec import RunSpec
from baton_models.store.labels import SCORE_COLUMNS, Form, label_array, label_form
from baton_models.support.errors import BatonError, UsageError

if TYPE_CHECKING:
    from baton_models.loader.dataset import WindowDataset

MAX_CLASS_WEIGHT = 10.0
ANSWERS = ("label", "event_s", "subtype", "override_onset_s", "^ml_.*$")
"""The columns of a window that tell what happened."""


class Restricted(Benchmark):
    """The benchmark as a model gets it: split as its run is, and with the windows and events of some parts only."""

    def __init__(self, bench: Benchmark, spec: RunSpec, parts: tuple[str, ...]) -> None:
        vars(self).update(vars(bench))
        self._spec, self._parts = spec, parts

    def _placed(
        self, scheme: str | None, part: str | None, folds: int | None = None, fold: int | None = None
    ) -> pl.DataFrame:
        if not self._parts or part not in (None, *self._parts):
            what = f"the {part} part while it is fitted" if self._parts else "windows or events while it predicts"
            raise BatonError(f"{self._spec.model} asked for {what}, which would give it the answers")
        placed = super()._placed(self._spec.scheme, part, self._spec.folds, self._spec.fold)
        return placed.filter(pl.col("part").is_in(self._parts))

    def events(self, scheme: str | None = None) -> pl.DataFrame:
        return super().events(scheme).drop_nulls("part")


@dataclass(frozen=True)
class Examples:
    bench: Benchmark
    spec: RunSpec
    windows: pl.DataFrame
    hidden: tuple[str, ...] = ()
    """The streams that a network is to take as absent: `signals`, or kinds of feature."""

    def __len__(self) -> int:
        return len(self.windows)

    @property
    def form(self) -> Form:
        return label_form(self.windows)

    @property
    def outputs(self) -> int:
        """How many scores a window takes."""
        return len(SCORE_COLUMNS[self.form])

    @property
    def options(self) -> dict[str, Any]:
        """The model's options, as this run sets them."""
        return self.spec.settings

    @cached_property
    def labels(self) -> np.ndarray:
        return label_array(self.windows)

    @property
    def varied(self) -> bool:
        """There are at least two different labels, so that a model can be fitted or chosen on these."""
        return bool((self.labels != self.labels[:1]).any())

    @cached_property
    def statistics(self) -> np.ndarray:
        """float32 (windows, 7 × channels), NaN where missing."""
        return inputs.statistics(self.bench.folder, self.bench.info.recipe, self.windows, self.channels)

    def statistics_over(self, context_s: float) -> np.ndarray:
        """As `statistics`, over this many seconds before each window's end."""
        return inputs.statistics(self.bench.folder, self.bench.info.recipe, self.windows, self.channels, context_s)

    def signals(self, context_s: float | None = None) -> np.ndarray:
        return inputs.signals(self.bench.folder, self.bench.info.recipe, self.windows, self.channels, context_s)

    def dataset(self, context_s: float | None = None) -> "WindowDataset":
        return inputs.dataset(self.bench.folder, self.bench.info.recipe, self.windows, self.channels, context_s)

    def class_weights(self) -> np.ndarray:
        """Per class of a single label: how much rarer it is than the commonest, capped."""
        counts = np.bincount(self.labels.astype(np.int64), minlength=max(self.outputs, 2))
        return np.minimum(counts.max() / np.maximum(counts, 1), MAX_CLASS_WEIGHT)

    def at_most(self, count: int) -> "Examples":
        """Evenly spaced windows, for a quick run."""
        return self if len(self) <= count else replace(self, windows=self.windows.gather_every(-(-len(self) // count)))

    def blind(self) -> "Examples":
        """Without the answers, for predicting: every label is alike. It is made once, so all seeds share its inputs."""
        return self._blind

    @cached_property
    def _blind(self) -> "Examples":
        blank = {"binary": 0, "action": SCORE_COLUMNS["action"][0], "multilabel": [0] * self.outputs}[self.form]
        label = pl.lit(blank, self.windows.schema["label"])
        windows = self.windows.select(pl.exclude(ANSWERS)).with_columns(label=label)
        return replace(self, bench=Restricted(self.bench, self.spec, ()), windows=windows)

    @property
    def channels(self) -> list[str]:
        catalogue, streams = self.bench.info.catalogue, self.spec.streams
        safe = inputs.safe_channels(catalogue, self.windows, self.spec.inputs)
        return [name for name in safe if streams is None or catalogue.channel(name).stream in streams]


def run_benchmark(bench: Benchmark, spec: RunSpec) -> Benchmark:
    """The routes that have what the run reads."""
    routes, needs = bench.routes, spec.needs
    if not needs and not spec.channels:
        raise UsageError(f"{spec.model} is given neither a signal nor a feature to read")
    if spec.streams:
        routes = routes.filter(pl.any_horizontal(pl.col(f"{stream}_hz").is_not_null() for stream in spec.streams))
    for need in needs:
        has = pl.col("has_forecast") if need == "forecast" else pl.col("route_id").is_in(bench.feature_routes(need))
        routes = routes.filter(has)
    if routes.is_empty():
        wanted = ", ".join((*needs, *(spec.streams or ()))) or "signals"
        raise BatonError(f"no route of {bench.info.name} has what {spec.model} reads: {wanted}")
    return Benchmark(bench.folder.path, routes["route_id"])


def run_windows(bench: Benchmark, spec: RunSpec, sampling: str, *parts: str) -> pl.DataFrame:
    return pl.concat(bench.windows(part=part, sampling=sampling, **spec.window_choice) for part in parts)
