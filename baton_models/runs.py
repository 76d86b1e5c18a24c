"""Training a run, and the names by which users score and load one. Every write is atomic, and inside `guard()`."""

import contextlib
import hashlib
import json
import os
import sys
from collections.abc import Generator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from tqdm import tqdm

from baton_models.loader.benchmark import Benchmark
from baton_models.loader.features import feature_name
from baton_models.loader.folds import fold_splits
from baton_models.model_lookup import baseline_names
from baton_models.spec import RunSpec
from baton_models.support.checksums import require_intact
from baton_models.support.errors import BatonError
from baton_models.support.files import Guard, write_table
from baton_models.training import shared
from baton_models.training.examples import Examples, Restricted, run_benchmark, run_windows
from baton_models.training.feature_digest import feature_digest, features_read
from baton_models.training.model_code import fitted_code, identity, loaded_code
from baton_models.training.predicting import predictions, require_independent
from baton_models.training.registry import Fitted, Job
from baton_models.training.run_folder import RunFolder, samplings, stored_specs
from baton_models.training.scoring import HELD_OUT, score, scored_seed, scored_seeds
from baton_models.training.stored_model import StoredModel, load_model
from baton_models.training.tuning import run_model

__all__ = ["RunSpec", "StoredModel", "load_model", "score", "scored_seed", "scored_seeds", "stored_specs", "train"]


def train(folder: Path, spec: RunSpec, guard: Guard = contextlib.nullcontext) -> None:
    """Fit each seed that is not there yet, and store it with its predictions for val and test."""
    spec = spec.whole
    run, (bench, basis) = RunFolder(folder, spec), _basis(folder, spec)
    for piece in spec.pieces:
        _fit(bench, basis, piece, spec.seeds, guard)
    if run.record().get("stamp") == basis["stamp"]:
        return
    seen = pl.concat(run_windows(bench, piece, spec.sampling, "train", "val") for piece in spec.pieces)
    chosen = {
        piece.fold: {str(seed): RunFolder(folder, piece).fit_record(seed)["chosen"] for seed in spec.seeds}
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
    return [(piece, seed) for piece, seed in fits if RunFolder(folder, piece).fit_record(seed).get("stamp") != digest]


def fit_seeds(folder: Path, piece: RunSpec, seeds: Sequence[int], guard: Guard = contextlib.nullcontext) -> None:
    """Fit some of what `missing_fits` gave. Workers may do so side by side; `train` then finishes the run."""
    _fit(*_basis(folder, piece), piece, seeds, guard)


def _basis(folder: Path, spec: RunSpec) -> tuple[Benchmark, dict[str, Any]]:
    """The run's routes, and a record of all that would change a fit. Its key "stamp" holds the digest of the rest."""
    bench = run_benchmark(Benchmark(folder), spec)
    routes, code = bench.routes["route_id"].to_list(), loaded_code(spec.model)
    names = [feature_name(bench.folder, need) for need in spec.needs if need != "forecast"]
    features = {name: feature_digest(bench.folder, name, routes) for name in names}
    now = [bench.info.revision, routes, features, identity(code)]
    digest = hashlib.sha256(json.dumps(now).encode()).hexdigest()[:16]
    # Baton 0.2.0 took its digest in another way. A run of its that nothing has changed for is kept.
    record = RunFolder(folder, spec).record()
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
