"""Training, scoring and loading stored runs. Every write happens inside `guard()`, and is atomic."""

import contextlib
import hashlib
import json
import os
import sys
import warnings
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from tqdm import tqdm

from baton_models.loader.benchmark import Benchmark
from baton_models.loader.features import feature_name
from baton_models.loader.folds import fold_splits
from baton_models.metrics.bootstrap import summarise
from baton_models.metrics.evaluation import measure_part
from baton_models.metrics.table import METRICS
from baton_models.model_lookup import baseline_names
from baton_models.schema.recipe import Recipe
from baton_models.spec import RunSpec
from baton_models.store.folder import VersionFolder
from baton_models.support.checksums import require_intact
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import Guard, read_table, write_table
from baton_models.training import shared
from baton_models.training.examples import Examples, Restricted, run_benchmark, run_windows
from baton_models.training.feature_digest import feature_digest, features_read
from baton_models.training.model_code import fitted_code, identity, loaded_code
from baton_models.training.predicting import predictions, require_independent
from baton_models.training.registry import Fitted, Job
from baton_models.training.run_folder import RunFolder, samplings, stored_specs
from baton_models.training.tuning import run_model

__all__ = ["RunSpec", "StoredModel", "load_model", "score", "scored_seeds", "stored_specs", "train"]

HELD_OUT = ("val", "test")


def train(folder: Path, spec: RunSpec, guard: Guard = contextlib.nullcontext) -> None:
    """Fit each seed that is not there yet, and store it with its predictions for val and test."""
    spec = spec.whole
    run, (bench, basis) = _run(folder, spec), _basis(folder, spec)
    for piece in spec.pieces:
        _fit(bench, basis, piece, spec.seeds, guard)
    if run.record().get("stamp") == basis["stamp"]:
        return
    seen = pl.concat(run_windows(bench, piece, spec.sampling, "train", "val") for piece in spec.pieces)
    chosen = {
        piece.fold: {str(seed): _run(folder, piece).fit_record(seed)["chosen"] for seed in spec.seeds}
        for piece in spec.pieces
    }
    record = basis | {
        "spec": spec.model_dump(mode="json"),
        "version": bench.info.name,
        "simulated": bench.info.simulated,
        "channels": Examples(bench, spec, seen).channels,
        "contributors": sorted(seen["contributor_id"].unique()),
        "recipe": bench.info.recipe.model_dump(mode="json"),
        "chosen": {f"fold-{fold}": seeds for fold, seeds in chosen.items()} if spec.folds else chosen[None],
    }
    with guard():
        run.write_record(record)


def missing_fits(folder: Path, spec: RunSpec) -> list[tuple[RunSpec, int]]:
    """What `train` would fit: each of the run's pieces with each seed that it lacks."""
    digest = _basis(folder, spec)[1]["stamp"]
    fits = ((piece, seed) for piece in spec.pieces for seed in spec.seeds)
    return [(piece, seed) for piece, seed in fits if _run(folder, piece).fit_record(seed).get("stamp") != digest]


def fit_seeds(folder: Path, piece: RunSpec, seeds: Sequence[int], guard: Guard = contextlib.nullcontext) -> None:
    """Fit some of what `missing_fits` gave. Workers may do so side by side; `train` then finishes the run."""
    _fit(*_basis(folder, piece), piece, seeds, guard)


def _basis(folder: Path, spec: RunSpec) -> tuple[Benchmark, dict[str, Any]]:
    """The run's routes, and all that would change a fit, with the digest of that under the key "stamp"."""
    bench = run_benchmark(Benchmark(folder), spec)
    routes, code = bench.routes["route_id"].to_list(), loaded_code(spec.model)
    names = [feature_name(bench.folder, need) for need in spec.needs if need != "forecast"]
    features = {name: feature_digest(bench.folder, name, routes) for name in names}
    now = [bench.info.revision, routes, features, identity(code)]
    digest = hashlib.sha256(json.dumps(now).encode()).hexdigest()[:16]
    # Baton 0.2.0 took its digest in another way. A run of its that nothing has changed for is kept.
    record = _run(folder, spec).record()
    if record and now == [record["revision"], record["routes"], features_read(record), identity(fitted_code(record))]:
        digest = record["stamp"]
    return bench, {"revision": now[0], "stamp": digest, "code": code, "features": features, "routes": routes}


def _fit(bench: Benchmark, basis: dict[str, Any], spec: RunSpec, seeds: Sequence[int], guard: Guard) -> None:
    run, model, digest = RunFolder(bench.folder.path, spec), run_model(spec), basis["stamp"]
    if not (missing := [seed for seed in seeds if run.fit_record(seed).get("stamp") != digest]):
        return
    if not os.access(run.version, os.W_OK):
        raise BatonError(f"{run.version} is read-only, and runs are stored in it: train on a copy")
    for frozen in (run.version, *(run.version / "features" / name for name in basis["features"])):
        require_intact(frozen)
    seen = Restricted(bench, spec, ("train", "val"))
    fitting, tuning = (Examples(seen, spec, run_windows(bench, spec, spec.sampling, part)) for part in ("train", "val"))
    where = f"{spec.scheme}{f', fold {spec.fold}' if spec.folds else ''}"
    if model.learns and not fitting.varied:
        fault = "windows of one class only" if len(fitting) else "no window"
        part = f"the train part of {bench.info.name} under {where}"
        raise BatonError(f"nothing can be fitted for {spec.task}: {part} has {fault}")
    if spec.folds:
        with guard():
            splits = fold_splits(bench.folder.routes(), spec.scheme, spec.folds, bench.info.recipe.splits, spec.fold)
            write_table(run.path / "splits.parquet", splits)
    elif not set(basis["routes"]) & set(bench.folder.splits().filter(scheme=spec.scheme, part="test")["route_id"]):
        raise BatonError(f"nothing can be scored: no test route under {where} has what {spec.model} reads")
    held_out = {name: Examples(bench, spec, run_windows(bench, spec, name, *HELD_OUT)) for name in samplings(spec)}

    def save_checkpoint(seed: int, content: bytes) -> None:
        with guard():
            run.write_checkpoint(seed, digest, content)

    once = partial(shared.once, bench.folder, guard)
    jobs = [
        Job(spec, seed, fitting, tuning, run.checkpoint(seed, digest), partial(save_checkpoint, seed), once)
        for seed in (missing if model.seeded else missing[:1])
    ]

    def fit_all() -> Generator[Fitted, None, None]:
        yield from model.fit_seeds(jobs) if model.fit_seeds else map(model.fit, jobs)

    # Closing stops the later seeds' fits, which may be under way in other threads.
    with contextlib.closing(fit_all()) as fits:
        for seed in missing:
            if model.seeded or seed == missing[0]:
                windows = f"{'at most ' * spec.quick}{len(fitting):,} windows"
                fold = f", fold {spec.fold}" if spec.folds else ""
                tqdm.write(f"Fitting {spec.model} for {spec.task} on {windows}{fold}, seed {seed}", sys.stderr)
                fitted = next(fits)
                scores = {name: predictions(fitted, examples) for name, examples in held_out.items()}
                for name in () if spec.model in baseline_names() else scores:
                    require_independent(fitted, held_out[name], scores[name])
            with guard():
                run.write_seed(seed, digest, fitted, {name: table.drop_nans() for name, table in scores.items()})


def score(folder: Path, spec: RunSpec, guard: Guard = contextlib.nullcontext) -> pl.DataFrame:
    """Every metric of a trained run, on val and test under each sampling. It is stored as the run's metrics table."""
    spec = spec.whole
    run = _run(folder, spec)
    record, transition = run.finished(), spec.task != "action"
    if run.metrics.is_file():
        stored = read_table(run.metrics)
        # A table from before the calibration metrics is made again, where it can be written.
        if not transition or "brier" in stored["metric"] or not os.access(run.path, os.W_OK):
            return stored
    tables = []
    for sampling in samplings(spec):
        seeds = scored_seeds(folder, spec, sampling)
        alike = all(scored.equals(seeds[0]) for scored in seeds[1:])
        for part in HELD_OUT:
            measures = [measure_part(scored, part) for scored in seeds[: 1 if alike else None]]
            measures *= len(seeds) if alike else 1
            each = [
                summarise([one]).with_columns(seed=seed, std=None)
                for seed, one in zip(spec.seeds, measures, strict=True)
            ]
            table = pl.concat([summarise(measures), *each], how="diagonal_relaxed")
            tables.append(table.with_columns(sampling=pl.lit(sampling if transition else None), part=pl.lit(part)))
    info = VersionFolder(run.version).info()
    marks = {
        "own recipe": info.recipe.own_choices,
        "leaking split": not spec.folds and spec.scheme in info.leaking_schemes,
    }
    about = {name: record[name] for name in ("version", "revision", "simulated")} | {
        **{name: getattr(spec, name) for name in ("quick", "model", "task", "inputs", "scheme")},
        "run": spec.key,
        "variant": ", ".join(filter(None, (spec.variant, *filter(marks.get, marks)))) or None,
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
    """Per seed, the val and test windows that the run scored, with their stored scores. Folds follow each other."""
    return _scored(folder, spec, sampling, spec.seeds, HELD_OUT)


def scored_seed(
    folder: Path, spec: RunSpec, sampling: str, seed: int | None = None, parts: Sequence[str] = HELD_OUT
) -> pl.DataFrame:
    """As `scored_seeds`, for one seed: the first by default."""
    return _scored(folder, spec, sampling, [spec.seeds[0] if seed is None else seed], parts)[0]


def _scored(
    folder: Path, spec: RunSpec, sampling: str, seeds: Sequence[int], parts: Sequence[str]
) -> list[pl.DataFrame]:
    bench = Benchmark(folder, _run(folder, spec).finished()["routes"])
    windows = run_windows(bench, spec, sampling, *parts)
    keys = ["window_id", "fold"] if spec.folds else ["window_id"]

    def stored(piece: RunSpec, seed: int) -> pl.DataFrame:
        table = _run(folder, piece).predictions(seed, sampling)
        return table.with_columns(fold=pl.lit(piece.fold, pl.Int64)) if spec.folds else table

    tables = (pl.concat(stored(piece, seed) for piece in spec.pieces) for seed in seeds)
    return [windows.join(table, on=keys, maintain_order="left") for table in tables]


@dataclass(frozen=True)
class StoredModel:
    spec: RunSpec
    fitted: Fitted
    record: dict[str, Any] = field(repr=False)
    """Its run's run.json."""

    def __repr__(self) -> str:
        return f"<StoredModel {self.spec.key} of {self.record['version']}: {self.fitted!r}>"

    def predict(self, bench: Benchmark, windows: pl.DataFrame, hidden: tuple[str, ...] = ()) -> np.ndarray:
        """Scores in the windows' order. They may be of another version. A network takes `hidden` streams as absent."""
        if other := set(windows["task"].unique()) - {self.spec.task}:
            raise UsageError(f"{self.spec.key} predicts {self.spec.task}, not {min(other)}")
        # Elsewhere `pose` would stand for a version's only variant of it, such as `pose.yolo`.
        if absent := [name for name in features_read(self.record) if name not in bench.features()]:
            raise UsageError(f"{bench.info.name} has no feature {absent[0]!r}, on which {self.spec.key} was fitted")
        if unread := [name for name in hidden if name not in self.fitted.chosen.get("shapes", ())]:
            raise UsageError(f"{self.spec.key} is no network with a stream {unread[0]!r} to hide")
        examples = Examples(bench, self.spec, windows, hidden)
        then = _input_form(Recipe.model_validate(self.record["recipe"]), self.record["channels"])
        now = _input_form(bench.info.recipe, examples.channels if len(windows) else self.record["channels"])
        for name in then | now:
            if then.get(name) != now.get(name):
                raise UsageError(
                    f"{self.spec.key} was fitted with {name} = {then.get(name)}, and {bench.info.name} has "
                    f"{now.get(name)}: train the model on that version"
                )
        scores = predictions(self.fitted, examples).drop("window_id").to_numpy()
        return scores[:, 0] if scores.shape[1] == 1 else scores


def _input_form(recipe: Recipe, channels: Sequence[str]) -> dict[str, object]:
    """What gives a model's inputs their shape and meaning."""
    own = recipe.model_dump().get("channels", {})
    defined = {f"channel {name}": own.get(name, "the protocol's") for name in channels}
    return {"length_s": recipe.windows.length_s, "grid_hz": recipe.signals.grid_hz, **defined}


def load_model(folder: Path, spec: RunSpec | str, seed: int | None = None, fold: int | None = None) -> StoredModel:
    """One seed's fit of a trained run, the first by default. `spec` may be the run's key."""
    if isinstance(spec, str):
        known = {one.key: one for one in stored_specs(folder)}
        if spec not in known:
            raise UsageError(f"{folder} has no run with the key {spec}; it has {', '.join(known) or 'none'}")
        spec = known[spec]
    record = _run(folder, spec).finished()
    if seed is not None and seed not in spec.seeds:
        raise UsageError(f"{spec.key} has no seed {seed}; it has {', '.join(map(str, spec.seeds))}")
    pieces = [piece for piece in spec.pieces if fold in (None, piece.fold)]
    if len(pieces) != 1:
        has = f"a model for each fold: give fold, from 0 to {spec.folds - 1}" if spec.folds else "no folds"
        raise UsageError(f"{spec.key} has {has}")
    run = _run(folder, pieces[0])
    if run.code_changed():
        warnings.warn(f"{spec.model} has changed since {spec.key} was fitted: train it again", stacklevel=2)
    return StoredModel(run.spec, run.fitted(spec.seeds[0] if seed is None else seed), record)


def _run(folder: Path, spec: RunSpec) -> RunFolder:
    return RunFolder(Path(folder).expanduser(), spec)
