"""A trained run's stored predictions, and its table of metrics."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from baton_models.loader.benchmark import Benchmark
from baton_models.metrics.bootstrap import summarise
from baton_models.metrics.evaluation import measure_part
from baton_models.metrics.table import METRICS
from baton_models.spec import RunSpec
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import BatonError
from baton_models.support.files import Guard, read_table, write_table
from baton_models.training.examples import run_windows
from baton_models.training.run_folder import RunFolder, samplings

HELD_OUT = ("val", "test")


def score(folder: Path, spec: RunSpec, guard: Guard = contextlib.nullcontext) -> pl.DataFrame:
    """Every metric of a trained run, on val and test under each sampling. It is stored as the run's metrics table."""
    spec = spec.whole
    run = RunFolder(folder, spec)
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
    bench = Benchmark(folder, RunFolder(folder, spec).finished()["routes"])
    windows = run_windows(bench, spec, sampling, *parts)
    keys = ["window_id", "fold"] if spec.folds else ["window_id"]

    def stored(piece: RunSpec, seed: int) -> pl.DataFrame:
        table = RunFolder(folder, piece).predictions(seed, sampling)
        return table.with_columns(fold=pl.lit(piece.fold, pl.Int64)) if spec.folds else table

    tables = (pl.concat(stored(piece, seed) for piece in spec.pieces) for seed in seeds)
    return [windows.join(table, on=keys, maintain_order="left") for table in tables]
