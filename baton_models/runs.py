"""Training, scoring and loading stored runs. Every write happens inside `guard()`, and is atomic."""

import contextlib
import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from tqdm import tqdm

from baton_models.benchmark import Benchmark
from baton_models.errors import BatonError, UsageError
from baton_models.evaluation import PredictionError, as_predictions, attach, measure_part
from baton_models.examples import Examples, run_benchmark, run_windows
from baton_models.features import feature_name
from baton_models.files import sha256, write_table
from baton_models.metrics.bootstrap import summarise
from baton_models.metrics.table import METRICS
from baton_models.registry import Fitted, Job, find_model, outside_source
from baton_models.run_folder import RunFolder, samplings, stored_specs
from baton_models.spec import RunSpec

__all__ = ["RunSpec", "StoredModel", "load_model", "score", "scored_seeds", "stored_specs", "train"]

Guard = Callable[[], AbstractContextManager[object]]
HELD_OUT = ("val", "test")


def train(folder: Path, spec: RunSpec, guard: Guard = contextlib.nullcontext) -> None:
    """Fit each seed that is not there yet, and store it with its predictions for val and test."""
    bench, run, model = run_benchmark(Benchmark(folder), spec), RunFolder(Path(folder), spec), find_model(spec.model)
    stamp = _stamp(bench, spec)
    missing = [seed for seed in spec.seeds if run.fit_record(seed).get("stamp") != stamp]
    if not missing and run.record().get("stamp") == stamp:
        return
    if not os.access(folder, os.W_OK):
        raise BatonError(f"{folder} is read-only, and runs are stored in it: train on a copy")
    fitting, tuning = (
        Examples(bench, spec, run_windows(bench, spec, spec.sampling, part)) for part in ("train", "val")
    )
    if model.learns and not fitting.varied:
        fault = "windows of one class only" if len(fitting) else "no window"
        part = f"the train part of {bench.info.name} under {spec.scheme}"
        raise BatonError(f"nothing can be fitted for {spec.task}: {part} has {fault}")
    held_out = {
        name: Examples(bench, spec, run_windows(bench, spec, name, *HELD_OUT)).blind() for name in samplings(spec)
    }

    def save_checkpoint(seed: int, content: bytes) -> None:
        with guard():
            run.write_checkpoint(seed, stamp, content)

    for seed in missing:
        if model.seeded or seed == missing[0]:
            tqdm.write(f"Fitting {spec.model} for {spec.task} on {len(fitting):,} windows, seed {seed}", sys.stderr)
            fitted = model.fit(
                Job(spec, seed, fitting, tuning, run.checkpoint(seed, stamp), partial(save_checkpoint, seed))
            )
            predictions = {name: _predictions(fitted, examples) for name, examples in held_out.items()}
        with guard():
            run.write_seed(seed, stamp, fitted, predictions)

    record = {
        "spec": spec.model_dump(mode="json"),
        "version": bench.info.name,
        "revision": bench.info.revision,
        "simulated": bench.info.simulated,
        "stamp": stamp,
        "channels": spec.channels,
        "routes": bench.routes["route_id"].to_list(),
        "contributors": sorted({*fitting.windows["contributor_id"], *tuning.windows["contributor_id"]}),
        "recipe": bench.info.recipe.model_dump(mode="json"),
    }
    with guard():
        run.write_record(record | {"chosen": {str(seed): run.fit_record(seed)["chosen"] for seed in spec.seeds}})


def score(folder: Path, spec: RunSpec, guard: Guard = contextlib.nullcontext) -> pl.DataFrame:
    """Every metric of a trained run, on val and test under each sampling. It is stored as the run's metrics table."""
    run = RunFolder(Path(folder), spec)
    record, transition = run.finished(), spec.task != "action"
    if run.metrics.is_file():
        return pl.read_parquet(run.metrics, glob=False)
    tables = []
    for sampling in samplings(spec):
        seeds = scored_seeds(folder, spec, sampling)
        for part in HELD_OUT:
            measures = [measure_part(scored, part) for scored in seeds]
            each = [
                summarise([one]).with_columns(seed=seed, std=None)
                for seed, one in zip(spec.seeds, measures, strict=True)
            ]
            table = pl.concat([summarise(measures), *each], how="diagonal_relaxed")
            tables.append(table.with_columns(sampling=pl.lit(sampling if transition else None), part=pl.lit(part)))
    about = {name: record[name] for name in ("version", "revision", "simulated")} | {
        **{name: getattr(spec, name) for name in ("quick", "model", "variant", "task", "inputs", "scheme")},
        "run": spec.key,
        "horizon_s": spec.horizon_s if transition else None,
        "trained_on": spec.sampling if transition else None,
    }
    metrics = METRICS.conform(
        pl.concat(tables).with_columns(pl.lit(value).alias(name) for name, value in about.items())
    )
    with guard():
        write_table(run.metrics, metrics)
    return metrics


def scored_seeds(folder: Path, spec: RunSpec, sampling: str) -> list[pl.DataFrame]:
    """Per seed, the run's val and test windows with their stored scores."""
    run = RunFolder(Path(folder), spec)
    windows = run_windows(Benchmark(folder, run.finished()["routes"]), spec, sampling, *HELD_OUT)
    return [attach(windows, run.predictions(seed, sampling)) for seed in spec.seeds]


@dataclass(frozen=True)
class StoredModel:
    spec: RunSpec
    fitted: Fitted

    def predict(self, bench: Benchmark, windows: pl.DataFrame, hidden: tuple[str, ...] = ()) -> np.ndarray:
        """Scores in the windows' order. They may be of another version. A network takes `hidden` streams as absent."""
        if other := set(windows["task"].unique()) - {self.spec.task}:
            raise UsageError(f"{self.spec.key} predicts {self.spec.task}, not {min(other)}")
        if unread := [name for name in hidden if name not in self.fitted.chosen.get("shapes", ())]:
            raise UsageError(f"{self.spec.key} is no network with a stream {unread[0]!r} to hide")
        examples = Examples(bench, self.spec, windows, hidden).blind()
        scores = _predictions(self.fitted, examples).drop("window_id").to_numpy()
        return scores[:, 0] if scores.shape[1] == 1 else scores


def load_model(folder: Path, spec: RunSpec, seed: int | None = None) -> StoredModel:
    """One seed's fit of a trained run, the first by default."""
    run = RunFolder(Path(folder), spec)
    run.finished()
    if seed is not None and seed not in spec.seeds:
        raise UsageError(f"{spec.key} has no seed {seed}; it has {', '.join(map(str, spec.seeds))}")
    return StoredModel(spec, run.fitted(spec.seeds[0] if seed is None else seed))


def _predictions(fitted: Fitted, examples: Examples) -> pl.DataFrame:
    model = examples.spec.model
    scores = find_model(model).predict(fitted, examples) if len(examples) else np.empty((0, examples.outputs))
    try:
        predictions = as_predictions(examples.windows, scores)
        if not np.isfinite(scores).all():
            raise PredictionError("some are not finite")
    except PredictionError as error:
        raise BatonError(f"{model} gave unusable scores: {error}") from None
    return predictions


def _stamp(bench: Benchmark, spec: RunSpec) -> str:
    """Changes when a fit would: with a withdrawal, with other features or more of them, with its author's edit."""
    names = [feature_name(bench.folder, need) for need in find_model(spec.model).needs(spec) if need != "forecast"]
    sums = [sha256(file) for name in names for file in (bench.folder.path / "features" / name).glob("*.sha256")]
    data = "\n".join([str(bench.info.revision), *bench.routes["route_id"], *names, *sums])
    return hashlib.sha256(data.encode() + outside_source(spec.model)).hexdigest()[:16]
