"""A version's folder as a researcher uses it: windows, their inputs, and scores."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import numpy.typing as npt
import polars as pl

from baton_models.loader import features
from baton_models.loader import inputs as reading
from baton_models.loader.anticipation import anticipation_windows
from baton_models.loader.deviations import deviations
from baton_models.loader.features import Sequences
from baton_models.loader.folds import fold_splits
from baton_models.loader.shortcuts import shortcut_signs
from baton_models.loader.statistics import statistic_names
from baton_models.metrics.evaluation import Scores, evaluate
from baton_models.schema.recipe import TOLERANCE_S
from baton_models.schema.tasks import input_set
from baton_models.store.folder import VersionFolder
from baton_models.store.grid import named_columns
from baton_models.store.hub import open_hub
from baton_models.store.labels import label_array
from baton_models.support.errors import UsageError
from baton_models.tables import PARTS, RULES, SAMPLINGS, SCHEMES

if TYPE_CHECKING:
    from baton_models.loader.dataset import WindowDataset


class Benchmark:
    """A version's folder or a release, or just the given `routes` of it. Nothing is read until it is asked for.

    A release on Hugging Face is named `hf://datasets/OWNER/NAME`.
    """

    def __init__(self, path: str | os.PathLike[str], routes: Iterable[str] | None = None) -> None:
        on_hub = isinstance(path, str) and path.startswith("hf://")
        self.folder = open_hub(str(path)) if on_hub else VersionFolder(Path(path).expanduser().absolute())
        self.info = self.folder.info()
        self._contexts_s: set[float] = set()
        self._subset = None if routes is None else {routes} if isinstance(routes, str) else set(routes)
        if self._subset and (unknown := self._subset - set(self.folder.routes()["route_id"])):
            raise UsageError(f"{self.info.name} has no route {', '.join(sorted(map(str, unknown))[:10])}")

    def __repr__(self) -> str:
        simulated = ", simulated" if self.info.simulated else ""
        return f"<Benchmark {self.info.name}, revision {self.info.revision}{simulated}: {len(self.routes)} routes>"

    @cached_property
    def routes(self) -> pl.DataFrame:
        """Each route's contributor, car and coverage."""
        routes = self.folder.routes().sort("route_id")
        return routes if self._subset is None else routes.filter(pl.col("route_id").is_in(list(self._subset)))

    def windows(
        self,
        task: str,
        part: str | None = "test",
        horizon: float = 3,
        scheme: str | None = "cross_driver",
        sampling: str = "sampled",
        *,
        buffer: float | None = None,
        multilabel: bool = False,
        folds: int | None = None,
        fold: int | None = None,
    ) -> pl.DataFrame:
        """A task's windows by route and time, each with its `contributor_id` and `part`.

        `part=None` gives every part, and with `scheme=None` too, every route. `buffer` replaces the recipe's
        anticipation buffer. With `multilabel`, an action window's label is a 0 or 1 for each of six rules.
        With `folds`, the parts are those of one `fold` of a cross-validation, or without it of each fold in turn.
        """
        input_set(task, tasks=self.info.catalogue.tasks)
        _choose("sampling", sampling, SAMPLINGS)
        if buffer is not None and (task != "anticipation" or not buffer >= 0):
            raise UsageError("a buffer is a time of 0 s or more, and only the anticipation task has one")
        if multilabel and task != "action":
            raise UsageError("only the action task has a multi-label form")
        routes = self._placed(scheme, part, folds, fold)
        if task == "action":
            label = pl.concat_arr(pl.col(f"ml_{rule}").cast(pl.Int8) for rule in RULES) if multilabel else "label"
            windows = self._scan("action_windows", routes).with_columns(label=label, task=pl.lit(task)).collect()
        else:
            windows = self._transitions(routes, task, horizon, sampling)
            if buffer is not None:
                rebuffered = anticipation_windows(self._transitions(routes, "takeover", horizon, sampling), buffer)
                # Whether a positive without an onset counts does not depend on the buffer.
                stored = pl.col("window_id").is_in(windows["window_id"].implode())
                windows = rebuffered.filter((pl.col("label") == 0) | pl.col("override_onset_s").is_not_null() | stored)
        versioned = windows.select(pl.lit(self.info.name).alias("version"), pl.all())
        return versioned.join(routes, on="route_id").sort(
            *(["fold"] if folds else []), "route_id", "end_s", "window_id"
        )

    def events(self, scheme: str | None = "cross_driver") -> pl.DataFrame:
        """Every handover and takeover by route and time, with its `trigger`, `contributor_id` and `part`.

        `part` is null where the scheme leaves the route out or can't be used, and with `scheme=None`.
        """
        if scheme is not None:
            _choose("scheme", scheme, SCHEMES)
        usable = None if scheme in self.info.unusable_schemes else scheme
        parts = self._placed(usable, None).select("route_id", "part")
        routes = self.routes.select("route_id", "contributor_id").join(parts, on="route_id", how="left")
        return self._scan("events", routes).collect().join(routes, on="route_id").sort("route_id", "time_s")

    def channels(self, task: str, inputs: str | None = None) -> list[str]:
        """The channels of the task's default input set, or of another one that it accepts."""
        return self.info.catalogue.inputs(task, inputs)

    def signals(self, windows: pl.DataFrame, inputs: str | None = None, context_s: float | None = None) -> np.ndarray:
        """float32 (windows, grid points, channels), NaN where missing.

        With `context_s`, that many seconds before each window's end, and NaN before its stretch began.
        """
        return reading.signals(
            self.folder, self.info.recipe, windows, self._allowed(windows, inputs, context_s), context_s
        )

    def statistics(
        self, windows: pl.DataFrame, inputs: str | None = None, context_s: float | None = None
    ) -> pl.DataFrame:
        """`window_id` and seven statistics of each channel of `signals`, null where the channel is missing."""
        channels = self._allowed(windows, inputs, context_s)
        values = reading.statistics(self.folder, self.info.recipe, windows, channels, context_s)
        return named_columns(statistic_names(channels), values).insert_column(0, windows["window_id"])

    def labels(self, windows: pl.DataFrame) -> np.ndarray:
        """The labels as `dataset` gives them."""
        return label_array(windows)

    def dataset(
        self, windows: pl.DataFrame, inputs: str | None = None, context_s: float | None = None
    ) -> "WindowDataset":
        """(signals, label) for each window, for torch's DataLoader."""
        return reading.dataset(
            self.folder, self.info.recipe, windows, self._allowed(windows, inputs, context_s), context_s
        )

    def features(self) -> list[str]:
        """The names of the video, pose and road features that the version has."""
        return features.feature_names(self.folder)

    def feature_routes(self, name: str) -> list[str]:
        return sorted(set(features.feature_routes(self.folder, name)) & set(self.routes["route_id"]))

    def sequences(self, name: str, windows: pl.DataFrame, context_s: float | None = None) -> Sequences:
        """A feature every 0.5 s of each window, or of a longer context before its end. Index it to get float32."""
        self._note_context(context_s)
        return features.sequences(self.folder, name, windows, context_s)

    def pose_statistics(self, windows: pl.DataFrame) -> pl.DataFrame:
        return features.pose_statistics(self.folder, windows)

    def road(self, windows: pl.DataFrame) -> pl.DataFrame:
        """The road context at each window's end."""
        return features.road_values(self.folder, windows)

    def evaluate(self, windows: pl.DataFrame, scores: npt.ArrayLike | pl.DataFrame) -> Scores:
        """Every metric of `scores`: an array in the windows' order, or a table with `window_id`.

        If the windows hold val and test, test is scored, at thresholds fixed on val. Folds are pooled.
        """
        result = evaluate(self.info, self.routes, windows, scores)
        result.about |= deviations(self.folder, self.info, self.routes, self.windows, windows, result.about)
        if signs := shortcut_signs(self.folder, self.info.recipe.windows, result.scored):
            result.about["shortcut"] = " ".join(signs)
        if own := self.info.recipe.own_choices:
            result.about["own_recipe"] = " + ".join(own)
        if self._contexts_s:
            result.about["longest_context_read_s"] = max(self._contexts_s)
        return result

    def _allowed(self, windows: pl.DataFrame, inputs: str | None, context_s: float | None) -> list[str]:
        self._note_context(context_s)
        return reading.safe_channels(self.info.catalogue, windows, inputs)

    def _note_context(self, context_s: float | None) -> None:
        """Keep a context that is longer than a window, so that `evaluate` can name it."""
        if context_s and reading.context_points(self.info.recipe, context_s) > self.info.recipe.window_points:
            self._contexts_s.add(context_s)

    def _placed(
        self, scheme: str | None, part: str | None, folds: int | None = None, fold: int | None = None
    ) -> pl.DataFrame:
        routes = self.routes.select("route_id", "contributor_id")
        if folds is not None or fold is not None:
            _choose("part", part or "test", PARTS)
            placed = fold_splits(self.folder.routes(), scheme, folds, self.info.recipe.splits, fold)
            return routes.join(placed.filter(part=part) if part else placed, on="route_id")
        if scheme is None and part is None:
            return routes.with_columns(part=pl.lit(None, pl.String))
        _choose("scheme", scheme, SCHEMES)
        if part is not None:
            _choose("part", part, PARTS)
        self.info.require_scheme(scheme)
        splits = self.folder.splits().filter(
            pl.col("scheme") == scheme, pl.col("part").is_in([part] if part else PARTS)
        )
        return routes.join(splits.select("route_id", "part"), on="route_id")

    def _scan(self, table: str, routes: pl.DataFrame) -> pl.LazyFrame:
        route_ids = routes["route_id"].unique(maintain_order=True)
        self.folder.fetch(table, route_ids)
        for route_id in route_ids:
            reading.route_file(self.folder, table, route_id)
        return self.folder.scan(table, route_ids)

    def _transitions(self, routes: pl.DataFrame, task: str, horizon: float, sampling: str) -> pl.DataFrame:
        horizons = self.info.recipe.windows.horizons_s
        _choose("horizon", horizon, horizons)
        at_horizon = (pl.col("horizon_s") - horizon).abs() < TOLERANCE_S
        return self._scan("transition_windows", routes).filter(at_horizon, task=task, sampling=sampling).collect()


def _choose(what: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise UsageError(f"unknown {what} {value!r}; choose from {', '.join(map(str, choices))}")
