"""Training, scoring and loading stored runs. Every write happens inside `guard()`, and is atomic."""

import contextlib
import hashlib
import json
import os
import sys
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from tqdm import tqdm

from baton_models.loader.benchmark import Benchmark
from baton_models.loader.features import feature_name
from baton_models.metrics.bootstrap import summarise
from baton_models.metrics.evaluation import PredictionError, as_predictions, attach, measure_part
from baton_models.metrics.table import METRICS
from baton_models.spec import RunSpec
from baton_models.support.checksums import require_intact
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import read_table, write_table
from baton_models.training import shared
from baton_models.training.code_digest import code_digest
from baton_models.training.examples import Examples, run_benchmark, run_windows
from baton_models.training.feature_digest import feature_digest, features_read
from baton_models.training.registry import Fitted, Job, find_model
from baton_models.training.run_folder import RunFolder, samplings, stored_specs

__all__ = ["RunSpec", "StoredModel", "load_model", "score", "scored_seeds", "stored_specs", "train"]

Guard = Callable[[], AbstractContextManager[object]]
HELD_OUT = ("val", "test")


def train(
    folder: Path, spec: RunSpec, guard: Guard = contextlib.nullcontext, only: Collection[int] | None = None
) -> None:
    """Fit each seed that is not there yet, and store it with its predictions for val and test.

    With `only`, it fits just those seeds, so that several workers can share a run. A call without it ends the run.
    """
    bench, run, model = run_benchmark(Benchmark(folder), spec), _run(folder, spec), find_model(spec.model)
    routes = bench.routes["route_id"].to_list()
    names = [feature_name(bench.folder, need) for need in model.needs(spec) if need != "forecast"]
    features = {name: feature_digest(bench.folder, name, routes) for name in names}
    # It changes when a fit would: with a withdrawal, with other features or more of them, and with other code.
    basis = json.dumps([bench.info.revision, routes, features, code_digest(spec.model)])
    stamp = hashlib.sha256(basis.encode()).hexdigest()[:16]
    missing = [seed for seed in only or spec.seeds if run.fit_record(seed).get("stamp") != stamp]
    if not missing and (only or run.record().get("stamp") == stamp):
        return
    if not os.access(run.version, os.W_OK):
        raise BatonError(f"{folder} is read-only, and runs are stored in it: train on a copy")
    for frozen in (run.version, *(run.version / "features" / name for name in names)):
        require_intact(frozen)
    fitting, tuning = (
        Examples(bench, spec, run_windows(bench, spec, spec.sampling, part)) for part in ("train", "val")
    )
    if model.learns and not fitting.varied:
        fault = "windows of one class only" if len(fitting) else "no window"
        part = f"the train part of {bench.info.name} under {spec.scheme}"
        raise BatonError(f"nothing can be fitted for {spec.task}: {part} has {fault}")
    if not set(routes) & set(bench.folder.splits().filter(scheme=spec.scheme, part="test")["route_id"]):
        raise BatonError(f"nothing can be scored: no test route under {spec.scheme} has what {spec.model} reads")
    held_out = {
        name: Examples(bench, spec, run_windows(bench, spec, name, *HELD_OUT)).blind() for name in samplings(spec)
    }

    def save_checkpoint(seed: int, content: bytes) -> None:
        with guard():
            run.write_checkpoint(seed, stamp, content)

    once = partial(shared.once, bench.folder, guard)
    jobs = [
        Job(spec, seed, fitting, tuning, run.checkpoint(seed, stamp), partial(save_checkpoint, seed), once)
        for seed in (missing if model.seeded else missing[:1])
    ]
    fits = iter(model.fit_seeds(jobs) if model.fit_seeds else map(model.fit, jobs))
    for seed in missing:
        if model.seeded or seed == missing[0]:
            windows = f"{'at most ' * spec.quick}{len(fitting):,} windows"
            tqdm.write(f"Fitting {spec.model} for {spec.task} on {windows}, seed {seed}", sys.stderr)
            fitted = next(fits)
            predictions = {name: _predictions(fitted, examples).drop_nans() for name, examples in held_out.items()}
        with guard():
            run.write_seed(seed, stamp, fitted, predictions)
    if only:
        return

    record = {
        "spec": spec.model_dump(mode="json"),
        "version": bench.info.name,
        "revision": bench.info.revision,
        "simulated": bench.info.simulated,
        "stamp": stamp,
        "channels": spec.channels,
        "features": features,
        "routes": routes,
        "contributors": sorted({*fitting.windows["contributor_id"], *tuning.windows["contributor_id"]}),
        "recipe": bench.info.recipe.model_dump(mode="json"),
    }
    with guard():
        run.write_record(record | {"chosen": {str(seed): run.fit_record(seed)["chosen"] for seed in spec.seeds}})


def score(folder: Path, spec: RunSpec, guard: Guard = contextlib.nullcontext) -> pl.DataFrame:
    """Every metric of a trained run, on val and test under each sampling. It is stored as the run's metrics table."""
    run = _run(folder, spec)
    record, transition = run.finished(), spec.task != "action"
    if run.metrics.is_file():
        return read_table(run.metrics)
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
        if run.finished()["stamp"] != record["stamp"]:
            raise BatonError(f"{spec.key} was fitted anew while it was being scored: score it again")
        write_table(run.metrics, metrics)
    return metrics


def scored_seeds(folder: Path, spec: RunSpec, sampling: str) -> list[pl.DataFrame]:
    """Per seed, the val and test windows that the run scored, with their stored scores."""
    run = _run(folder, spec)
    windows = run_windows(Benchmark(folder, run.finished()["routes"]), spec, sampling, *HELD_OUT)
    seeds = (run.predictions(seed, sampling) for seed in spec.seeds)
    return [attach(windows.join(one, on="window_id", how="semi", maintain_order="left"), one) for one in seeds]


@dataclass(frozen=True)
class StoredModel:
    spec: RunSpec
    fitted: Fitted
    features: tuple[str, ...] = ()
    """The full names of those that it was fitted on."""

    def predict(self, bench: Benchmark, windows: pl.DataFrame, hidden: tuple[str, ...] = ()) -> np.ndarray:
        """Scores in the windows' order. They may be of another version. A network takes `hidden` streams as absent."""
        if other := set(windows["task"].unique()) - {self.spec.task}:
            raise UsageError(f"{self.spec.key} predicts {self.spec.task}, not {min(other)}")
        # Elsewhere `pose` would stand for a version's only variant of it, such as `pose.yolo`.
        if absent := [name for name in self.features if name not in bench.features()]:
            raise UsageError(f"{bench.info.name} has no feature {absent[0]!r}, on which {self.spec.key} was fitted")
        if unread := [name for name in hidden if name not in self.fitted.chosen.get("shapes", ())]:
            raise UsageError(f"{self.spec.key} is no network with a stream {unread[0]!r} to hide")
        examples = Examples(bench, self.spec, windows, hidden).blind()
        scores = _predictions(self.fitted, examples).drop("window_id").to_numpy()
        return scores[:, 0] if scores.shape[1] == 1 else scores


def load_model(folder: Path, spec: RunSpec, seed: int | None = None) -> StoredModel:
    """One seed's fit of a trained run, the first by default."""
    run = _run(folder, spec)
    features = tuple(features_read(run.finished()))
    if seed is not None and seed not in spec.seeds:
        raise UsageError(f"{spec.key} has no seed {seed}; it has {', '.join(map(str, spec.seeds))}")
    return StoredModel(spec, run.fitted(spec.seeds[0] if seed is None else seed), features)


def _run(folder: Path, spec: RunSpec) -> RunFolder:
    return RunFolder(Path(folder).expanduser(), spec)


def _predictions(fitted: Fitted, examples: Examples) -> pl.DataFrame:
    model = find_model(examples.spec.model)
    scores = model.predict(fitted, examples) if len(examples) else np.empty((0, examples.outputs))
    try:
        predictions = as_predictions(examples.windows, scores)
        values = predictions.drop("window_id").to_numpy()
        if not (np.isfinite(values) | (np.isnan(values) & model.abstains)).all():
            raise PredictionError("some are not finite")
    except PredictionError as error:
        raise BatonError(f"{examples.spec.model} gave unusable scores: {error}") from None
    return predictions
