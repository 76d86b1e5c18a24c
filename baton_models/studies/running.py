"""Running a study: train what is missing, score every cell, and write the tables."""

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl
from tqdm import tqdm

from baton_models import runs
from baton_models.loader.benchmark import Benchmark
from baton_models.metrics import comparison
from baton_models.metrics.bootstrap import summarise
from baton_models.metrics.evaluation import as_predictions, attach, measure_part
from baton_models.spec import RunSpec
from baton_models.studies import text
from baton_models.studies.ahead import fit_ahead
from baton_models.studies.catalogue import Study, find_study
from baton_models.studies.cells import Cell, cells, lacking
from baton_models.studies.table import STUDY
from baton_models.support.errors import BatonError
from baton_models.support.files import write_table, write_text
from baton_models.training.run_folder import samplings


@dataclass
class Outcome:
    name: str
    table: pl.DataFrame
    files: list[Path]
    faults: list[str] = field(default_factory=list)
    """The cells that failed. Those that the version merely lacks something for are not among them."""


def run_study(
    folder: Path, name: str, quick: bool, guard: runs.Guard = contextlib.nullcontext, variants: tuple[str, ...] = ()
) -> Outcome:
    """A cell that fails stops no other. The tables name every cell that they leave out, with the reason."""
    bench, study = Benchmark(folder), find_study(name)
    for variant in variants:
        bench.feature_routes(variant)
    fit_ahead(bench.folder.path, _possible(bench, study, quick, variants), guard)
    trained: list[tuple[Cell, RunSpec]] = []
    parts, faults = [STUDY.empty()], []
    for number, cell in enumerate(every := cells(study), 1):
        tqdm.write(f"{name} {number}/{len(every)}: {cell.row.label}, {cell.column.label}", sys.stderr)
        try:
            spec = cell.spec(bench, quick, variants)
            if not (reason := lacking(bench, spec)):
                runs.train(folder, spec, guard)
                runs.score(folder, spec, guard)
                trained.append((cell, spec))
        except BatonError as error:
            # If a withdrawal is the cause, the guard says so and ends the study.
            with guard():
                faults.append(reason := str(error))
        if reason:
            parts.append(_left_out(cell, reason))
    for column in study.columns:
        parts += _column(bench, study, [(cell, spec) for cell, spec in trained if cell.column is column])

    about = {"study": name, "version": bench.info.name, "quick": quick}
    about |= {"revision": bench.info.revision, "simulated": bench.info.simulated}
    table = pl.concat(parts, how="diagonal_relaxed").with_columns(
        pl.lit(value).alias(key) for key, value in about.items()
    )
    table = STUDY.conform(table)
    stem = bench.folder.runs / "studies" / (f"{name}-quick" if quick else name)
    files = [stem.with_suffix(suffix) for suffix in (".parquet", ".md", ".tex")]
    with guard():
        write_table(files[0], table)
        write_text(files[1], text.markdown(study, table))
        write_text(files[2], text.latex(study, table))
    return Outcome(name, table, files, list(dict.fromkeys(faults)))


def _possible(bench: Benchmark, study: Study, quick: bool, variants: tuple[str, ...]) -> Iterator[RunSpec]:
    for cell in cells(study):
        with contextlib.suppress(BatonError):
            if not lacking(bench, spec := cell.spec(bench, quick, variants)):
                yield spec


def _column(bench: Benchmark, study: Study, trained: list[tuple[Cell, RunSpec]]) -> list[pl.DataFrame]:
    reference = next(((cell, spec) for cell, spec in trained if cell.row.label == study.against), None)
    if study.identical and not reference:
        return [_left_out(cell, f"{study.against} has no score to compare with") for cell, _ in trained]
    parts = []
    for sampling in samplings(trained[0][1]) if trained else ():
        base = _scored(bench, *reference, sampling) if reference else None
        shared = pl.col("window_id").is_in(base[0].filter(part="test")["window_id"].implode() if base else [])
        for cell, spec in trained:
            seeds = _scored(bench, cell, spec, sampling)
            if study.identical:
                seeds = [scored.filter(shared | (pl.col("part") == "val")) for scored in seeds]
            table = summarise([measure_part(scored, "test") for scored in seeds])
            if base and cell.row.label != study.against and len(seeds[0].filter(shared)):
                paired = comparison.compare(seeds, base)
                paired = paired.select("metric", "difference", difference_low="low", difference_high="high")
                table = table.join(paired, on="metric", maintain_order="left")
            names: dict[str, Any] = {"row": cell.row.label, "column": cell.column.label, "run": spec.key}
            names |= {"inputs": spec.inputs, "scheme": spec.scheme, "seeds": len(spec.seeds)}
            names |= {"sampling": None if spec.task == "action" else sampling}
            parts.append(table.with_columns(pl.lit(value).alias(key) for key, value in names.items()))
    return parts


def _scored(bench: Benchmark, cell: Cell, spec: RunSpec, sampling: str) -> list[pl.DataFrame]:
    seeds = runs.scored_seeds(bench.folder.path, spec, sampling)
    if not cell.row.hidden:
        return seeds
    windows, models = seeds[0], (runs.load_model(bench.folder.path, spec, seed) for seed in spec.seeds)
    scores = (model.predict(bench, windows, cell.row.hidden) for model in models)
    return [attach(windows, as_predictions(windows, one)) for one in scores]


def _left_out(cell: Cell, reason: str) -> pl.DataFrame:
    return pl.DataFrame({"row": cell.row.label, "column": cell.column.label, "reason": reason})
