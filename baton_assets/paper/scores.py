"""The paper's tables of trained models. Each is a view of one study's stored scores."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from baton_assets.paper.sheets import CONTINUOUS, Entry, Sheet
from baton_models.metrics import presentation
from baton_models.metrics.alarms import BUDGETS_PER_HOUR
from baton_models.spec import RunSpec
from baton_models.store.feature_tables import VIDEO_KINDS, kind
from baton_models.store.folder import VersionFolder
from baton_models.studies import text
from baton_models.studies.catalogue import STUDIES
from baton_models.studies.cells import Cell, cells
from baton_models.studies.table import STUDY, study_file
from baton_models.support.files import read_table
from baton_models.tables import SAMPLINGS, SUBTYPES
from baton_models.training.feature_digest import features_read
from baton_models.training.run_folder import RunFolder, current_specs

HEADLINE = "main"
LEADING = ("xgboost", "gru", "transformer", "rg_hbt_q", "baton_wm")
"""The rows of the headline study that the analyses of its runs look at."""

_RANKING = {"auprc": "auprc", "event_auprc": "event_auprc"}
_COUNTED = _RANKING | {"events": "events"}
_SAID_ELSEWHERE = (presentation.QUICK, presentation.SIMULATED, presentation.OVER_SEEDS)


@dataclass(frozen=True)
class View:
    table: str
    study: str
    title: str = ""
    """The study's by default."""
    metrics: Mapping[str, str] = field(default_factory=_RANKING.copy)
    """For transitions: each metric's name here, and in the study."""
    rows: tuple[str, ...] = ()
    """Only these of the study's rows, and then only its transition tasks."""
    label: str = "{row}"
    splits: tuple[object, ...] = (None,)
    """A row is repeated for each of these, which fills `{split}` in its label and in the metrics' names."""
    note: str = ""


VIEWS = (
    View(HEADLINE, HEADLINE),
    View("Table 15", "no_dms"),
    View("Table 18", "blocks"),
    View("Table 19", "buffers"),
    View("Table 20", "attempts"),
    View("Table 21", "feature_sets", metrics=_COUNTED, note="Models are chosen on val, so val scores are too high."),
    View("Table 22", "actions"),
    View("Table 23", "multilabel", "Multi-label actions: macro AP by input set"),
    View(
        "Table 24",
        HEADLINE,
        "Events caught under a budget of false alarms",
        {
            "event_recall": "event_recall_at_{split}_per_h",
            "median_lead_s": "median_lead_s_at_{split}_per_h",
            "event_recall_val": "event_recall_at_{split}_per_h_val",
        },
        ("xgboost", "rg_hbt_q", "baton_wm"),
        "{row}, {split} per hour",
        BUDGETS_PER_HOUR,
        "The threshold is swept on test, as in the paper. In the last column it is fixed on val, as in a car.",
    ),
    View("stream_removal", "stream_removal", label="rg_hbt_q, {row}"),
    View("stream_removal", "stream_removal_transformer", label="transformer, {row}"),
    View("openpilot", "openpilot", metrics=_COUNTED),
    View(
        "subtypes",
        HEADLINE,
        "Event AUPRC by which flags changed",
        {"event_auprc": "event_auprc_{split}"},
        LEADING,
        "{row}, {split}",
        SUBTYPES,
    ),
    *(View(name, name) for name in ("horizons", "schemes", "modality_alone", "modality_left_out", "context")),
    View("baton_plus", "baton_plus", note="The paper has no such table: baton_plus is Baton's own model."),
)


@dataclass(frozen=True)
class Results:
    """What the studies have stored for a version."""

    folder: VersionFolder
    quick: bool
    tables: Mapping[str, pl.DataFrame]
    runs: Mapping[str, RunSpec]
    """By key, those that hold for the version as it is now."""

    def encoders(self, table: pl.DataFrame) -> list[str]:
        """The video encoders whose features a study's runs read."""
        records = (RunFolder(self.folder.path, self.runs[key]).record() for key in set(table["run"]) & set(self.runs))
        names = {name for record in records for name in features_read(record) if kind(name) in VIDEO_KINDS}
        return sorted({name.partition(".")[2] for name in names})


def read_results(folder: VersionFolder, quick: bool) -> Results:
    files = {name: study_file(folder, name, quick) for name in STUDIES}
    tables = {
        name: pl.concat([STUDY.empty(), *([read_table(file)] if file.exists() else [])], how="diagonal_relaxed")
        for name, file in files.items()
    }
    return Results(folder, quick, tables, {spec.key: spec for spec in current_specs(folder.path)})


def score_sheets(results: Results) -> list[Sheet]:
    return [_sheet(results, view) for view in VIEWS]


def _sheet(results: Results, view: View) -> Sheet:
    study, table = STUDIES[view.study], results.tables[view.study]
    shown = [
        cell
        for cell in cells(study)
        if not view.rows or (cell.row.label in view.rows and _choices(cell)["task"] != "action")
    ]
    shown.sort(key=lambda cell: study.columns.index(cell.column))
    by_cell = table.partition_by("row", "column", as_dict=True)
    entries = [
        entry
        for cell in shown
        for entry in _entries(results, view, cell, by_cell.get((cell.row.label, cell.column.label), table.clear()))
    ]
    scored = table.filter(pl.col("row").is_in([cell.row.label for cell in shown])).drop_nulls("value")
    notes = [note for note in (text.notes(scored) if len(scored) else ()) if note not in _SAID_ELSEWHERE]
    if study.against:
        notes.insert(0, f"The difference is in AUPRC, from the row '{study.against}', paired on the same windows.")
    if encoders := results.encoders(scored):
        notes.append(f"Video features: {', '.join(encoders)}.")
    return Sheet(view.table, view.title or study.title, entries, [*filter(None, [view.note]), *notes], trained=True)


def _choices(cell: Cell) -> dict[str, Any]:
    return cell.row.choices | cell.column.choices


def _entries(results: Results, view: View, cell: Cell, stored: pl.DataFrame) -> Iterator[Entry]:
    choices, against = _choices(cell), STUDIES[view.study].against
    action = choices["task"] == "action"
    of_actions = presentation.HEADLINES[presentation.headline("action", choices.get("multilabel", False))]
    metrics = {name: name for name in of_actions} if action else view.metrics
    why = _why_empty(results, view, stored)
    scores = {} if why else {(row["sampling"], row["metric"]): row for row in stored.iter_rows(named=True)}
    blank = dict.fromkeys(STUDY.schema) | {"reason": why or "the study was run before this metric existed"}
    for sampling in (None,) if action else SAMPLINGS:
        column = cell.column.label + CONTINUOUS * (sampling == "continuous")
        for split in view.splits:
            label = view.label.format(row=cell.row.label, split=split)
            for name, source in metrics.items():
                row = scores.get((sampling, source.format(split=split)), blank)
                yield Entry(label, column, name, row["value"], row["low"], row["high"], row["reason"])
        if against not in (None, cell.row.label):
            row = scores.get((sampling, "auprc"), blank)
            value, low, high = (row[f"difference{end}"] for end in ("", "_low", "_high"))
            reason = row["reason"] or (f"'{against}' has no score on these windows" if value is None else None)
            yield Entry(label, column, "auprc_difference", value, low, high, reason)


def _why_empty(results: Results, view: View, stored: pl.DataFrame) -> str | None:
    if stored.is_empty():
        return f"not trained yet; the study {view.study} does that"
    if stored["metric"][0] is None:
        return stored["reason"][0]
    if stored["run"][0] not in results.runs:
        return f"its run no longer holds for this version; the study {view.study} trains it anew"
    return None
