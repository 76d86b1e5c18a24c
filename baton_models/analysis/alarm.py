"""A fitted model as an alarm: its threshold, and its scores as risks. Both come from its val part alone."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from baton_models.loader.benchmark import Benchmark
from baton_models.metrics.alarms import alarm_threshold, units
from baton_models.metrics.calibration import Calibration, calibrate
from baton_models.metrics.ranking import best_f1_threshold
from baton_models.runs import scored_seed
from baton_models.spec import RunSpec
from baton_models.support.errors import BatonError, UsageError
from baton_models.training.run_folder import RunFolder


@dataclass(frozen=True)
class Alarm:
    threshold: float
    """A score above it alarms."""
    risk: Calibration
    rule: str
    """How the threshold was chosen, in words."""


def alarm_on(val: pl.DataFrame, budget: float | None) -> Alarm:
    """For at most `budget` false alarms an hour on these scored windows; without one, for their best F1."""
    if budget is not None and not 0 <= budget < np.inf:
        raise UsageError(f"a budget is a number of false alarms an hour, 0 or more, not {budget}")
    if val["label"].n_unique() < 2:
        raise BatonError("no threshold can be chosen: the val part lacks positive or negative windows")
    labels, scores = val["label"].to_numpy(), val["score"].to_numpy()
    if budget is None:
        threshold, rule = np.nextafter(best_f1_threshold(labels, scores), -np.inf), "the best F1 on val"
    else:
        counted = units(val, val["horizon_s"][0])
        hours = len(counted.bins) * counted.horizon_s / 3600
        threshold = alarm_threshold(counted, budget)
        rule = f"at most {budget:g} false alarms an hour on val's {hours:.2g} h"
    return Alarm(float(threshold), calibrate(labels, scores), rule)


def run_alarm(folder: Path, piece: RunSpec, seed: int | None, budget: float | None) -> Alarm:
    """Of one seed of a run, or of a fold, on its stored `continuous` val windows. The first seed by default."""
    return alarm_on(scored_seed(folder, piece, "continuous", seed, ("val",)), budget)


def require_usable(bench: Benchmark, spec: RunSpec) -> None:
    """The model is about to run again, and its scores will be held against the stored ones."""
    if spec.task == "action":
        raise UsageError("this takes a task that predicts an event: handover, takeover or anticipation")
    if RunFolder(bench.folder.path, spec).code_changed():
        raise BatonError(f"{spec.model} has changed since {spec.key} was fitted: train it again")
