"""Running studies: train the runs that any of them lacks, and write each one's tables as soon as it has them all."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import polars as pl

from baton_models import runs
from baton_models.analysis.sides import Side
from baton_models.loader.benchmark import Benchmark
from baton_models.metrics import comparison
from baton_models.metrics.bootstrap import summarise
from baton_models.metrics.evaluation import as_predictions, attach, measure_part
from baton_models.metrics.presentation import SIMULATED
from baton_models.spec import RunSpec
from baton_models.studies import text
from baton_models.studies.catalogue import Line, Study, find_study
from baton_models.studies.cells import Cell, cells, lacking
from baton_models.studies.own_rows import file_sides, with_own_rows
from baton_models.studies.table import STUDY, study_file
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import Guard, write_table, write_text
from baton_models.tables import SAMPLINGS
from baton_models.training.naming import version_notes
from baton_models.training.run_folder import samplings
from baton_models.work.planning import Plan
from baton_models.work.scheduling import plan_ahead, plan_runs, train_runs

HEADLINE_MODELS = ("base_rate", "xgboost", "baton_wm")


@dataclass
class Outcome:
    name: str
    table: pl.DataFrame
    files: list[Path]
    faults: list[str] = field(default_factory=list)
    """The cells that failed. Those that the version merely lacks something for are not among them."""
    own: tuple[Line, ...] = ()
    """The rows that the user added."""

    @property
    def study(self) -> Study:
        study = find_study(self.name)
        return replace(study, rows=study.rows + self.own)


@dataclass(frozen=True)
class _Entry:
    """A cell with its run, or else with the reason why it has none."""

    cell: Cell
    spec: RunSpec | None
    reason: str | None = None
    failed: bool = False
    sides: dict[str, Side] = field(default_factory=dict)
    """The scores of a user's file, by sampling."""


def run_study(
    folder: Path, name: str, quick: bool, guard: Guard = contextlib.nullcontext, variants: tuple[str, ...] = ()
) -> Outcome:
    [outcome] = run_studies(folder, [name], quick, guard, variants)
    return outcome


def run_studies(
    folder: Path,
    names: Sequence[str],
    quick: bool,
    guard: Guard = contextlib.nullcontext,
    variants: tuple[str, ...] = (),
    own_rows: Sequence[str] = (),
) -> Iterator[Outcome]:
    """Each study's outcome, in the order given. A run that several need is trained once.

    A cell that fails stops no other. The tables name every cell that they leave out, with the reason. `own_rows` are
    models or files of predictions to add to each study.
    """
    bench = Benchmark(folder)
    entries = _entries(bench, names, quick, variants, own_rows)
    ended: dict[RunSpec, str | None] = {}
    with contextlib.closing(train_runs(folder, _in_order(entries), guard)) as training:
        for name, own in entries.items():
            while any(entry.spec and entry.spec not in ended for entry in own):
                ended.update([next(training)])
            yield _tabulate(bench, name, with_own_rows(find_study(name), own_rows), quick, own, ended, guard)


def plan_studies(
    folder: Path, names: Sequence[str], quick: bool, variants: tuple[str, ...] = (), own_rows: Sequence[str] = ()
) -> Plan:
    """What `run_studies` would train, and how long that would take."""
    entries = _entries(Benchmark(folder), names, quick, variants, own_rows)
    faults = {entry.reason for own in entries.values() for entry in own if entry.failed and entry.reason}
    return replace(plan_runs(folder, _in_order(entries)), faults=sorted(faults))


def plan_studies_ahead(names: Sequence[str], quick: bool, hours: float, features: bool = True) -> Plan:
    """As `plan_studies`, for so many hours of driving that are in no version yet: with video and pose, or without."""
    specs, faults = [], set()
    for cell in (cell for name in names for cell in cells(find_study(name))):
        try:
            specs.append(cell.spec(None, quick))
        except BatonError as error:
            faults.add(str(error))
    return replace(plan_ahead([spec for spec in specs if features or not spec.needs], hours), faults=sorted(faults))


def _entries(
    bench: Benchmark, names: Sequence[str], quick: bool, variants: tuple[str, ...], own_rows: Sequence[str]
) -> dict[str, list[_Entry]]:
    for variant in variants:
        bench.feature_routes(variant)
    lacks = cache(partial(lacking, bench))

    def entry(cell: Cell) -> _Entry:
        try:
            if cell.row.file:
                return _Entry(cell, None, sides=file_sides(bench, cell))
            reason = lacks(spec := cell.spec(bench, quick, variants))
        except BatonError as error:
            return _Entry(cell, None, str(error), failed=True)
        return _Entry(cell, None if reason else spec, reason)

    entries = {name: [entry(cell) for cell in cells(with_own_rows(find_study(name), own_rows))] for name in names}
    used = {one.cell.row.file for own in entries.values() for one in own if one.sides or one.reason}
    if unused := [name for name in own_rows if Path(name).is_file() and Path(name) not in used]:
        raise UsageError(f"{unused[0]} has no row for a test window of {' or '.join(names)}")
    return entries


def _in_order(entries: dict[str, list[_Entry]]) -> list[RunSpec]:
    """Study by study. In each, the rows that the paper's headline compares come first, and the slow actions last."""
    of_each = ([entry.spec for entry in own if entry.spec] for own in entries.values())
    return [
        spec
        for specs in of_each
        for spec in sorted(specs, key=lambda spec: (spec.task == "action", spec.model not in HEADLINE_MODELS))
    ]


def _tabulate(
    bench: Benchmark,
    name: str,
    study: Study,
    quick: bool,
    entries: list[_Entry],
    ended: dict[RunSpec, str | None],
    guard: Guard,
) -> Outcome:
    scored = []
    parts, faults = [STUDY.empty()], []
    for entry in entries:
        if reason := ended[entry.spec] if entry.spec else entry.reason:
            parts.append(_left_out(entry.cell, reason))
            faults += [reason] if entry.spec or entry.failed else []
        else:
            scored.append(entry)
    for column in study.columns:
        parts += _column(bench, study, [entry for entry in scored if entry.cell.column is column])

    about = {"study": name, "version": bench.info.name, "quick": quick}
    about |= {"revision": bench.info.revision, "simulated": bench.info.simulated}
    table = pl.concat(parts, how="diagonal_relaxed").with_columns(
        pl.lit(value).alias(key) for key, value in about.items()
    )
    table = STUDY.conform(table)
    files = [study_file(bench.folder, name, quick).with_suffix(suffix) for suffix in (".parquet", ".md", ".tex")]
    with guard():
        write_table(files[0], table)
        write_text(files[1], text.markdown(study, table))
        write_text(files[2], text.latex(study, table))
    return Outcome(name, table, files, list(dict.fromkeys(faults)), study.rows[len(find_study(name).rows) :])


def _column(bench: Benchmark, study: Study, entries: list[_Entry]) -> list[pl.DataFrame]:
    reference = next((entry for entry in entries if entry.cell.row.label == study.against), None)
    if study.identical and not reference:
        return [_left_out(entry.cell, f"{study.against} has no score to compare with") for entry in entries]
    parts = []
    for sampling in SAMPLINGS:
        base = _scored(bench, reference, sampling) if reference else []
        shared = pl.col("window_id").is_in(base[0].filter(part="test")["window_id"].implode() if base else [])
        for entry in entries:
            if not (seeds := base if entry is reference else _scored(bench, entry, sampling)):
                continue
            if study.identical:
                seeds = [scored.filter(shared | (pl.col("part") == "val")) for scored in seeds]
            table = summarise([measure_part(scored, entry.cell.column.part) for scored in seeds])
            if base and entry is not reference and len(seeds[0].filter(shared)):
                paired = comparison.compare(seeds, base)
                paired = paired.select("metric", "difference", difference_low="low", difference_high="high")
                table = table.join(paired, on="metric", maintain_order="left")
            cell, spec = entry.cell, entry.spec
            scheme = spec.scheme if spec else "cross_driver"
            notes = [*(() if spec else entry.sides[sampling].notes), *version_notes(bench.info, {"scheme": scheme})]
            names: dict[str, Any] = {"row": cell.row.label, "column": cell.column.label, "scheme": scheme}
            names |= {"run": spec and spec.key, "inputs": spec and spec.inputs, "seeds": len(seeds)}
            names |= {"sampling": None if seeds[0]["task"].first() == "action" else sampling}
            names |= {"note": "\n".join(note for note in notes if note != SIMULATED) or None}
            parts.append(table.with_columns(pl.lit(value).alias(key) for key, value in names.items()))
    return parts


def _scored(bench: Benchmark, entry: _Entry, sampling: str) -> list[pl.DataFrame]:
    """A frame for each seed, and none if the cell has no scores under this sampling."""
    cell, spec = entry.cell, entry.spec
    if not spec or sampling not in samplings(spec):
        return entry.sides[sampling].seeds if sampling in entry.sides else []
    seeds = runs.scored_seeds(bench.folder.path, spec, sampling)
    if not cell.row.hidden:
        return seeds
    windows, models = seeds[0], (runs.load_model(bench.folder.path, spec, seed) for seed in spec.seeds)
    scores = (model.predict(bench, windows, cell.row.hidden) for model in models)
    return [attach(windows, as_predictions(windows, one)) for one in scores]


def _left_out(cell: Cell, reason: str) -> pl.DataFrame:
    return pl.DataFrame({"row": cell.row.label, "column": cell.column.label, "reason": reason})
