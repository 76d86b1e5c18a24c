"""The report's section on the vision-language models that `baton zero-shot` has scored."""

from pathlib import PurePosixPath
from typing import Any

import polars as pl

from baton_assets.report.blocks import Cell, Part, Section, Table
from baton_assets.report.scores import score_cell
from baton_models.metrics.presentation import HEADLINES, TITLES, headline
from baton_models.store.folder import VersionFolder
from baton_models.support.files import read_table
from baton_models.training.naming import version_caption

_MARKS = {
    "starred": "many of its answers could not be parsed",
    "leaks": "its text holds signals that define the label",
    "default_temperature": "the endpoint refused temperature 0, so its answers can vary",
    "unanswered": "incomplete: some questions are unanswered",
}


def stored_scores(folder: VersionFolder) -> list[pl.DataFrame]:
    """A table for each model, task and input, of the version as it now is."""
    revision, files = folder.info().revision, sorted(folder.runs.glob("zero_shot/*/scores/*.parquet"))
    return [scores for scores in map(read_table, files) if scores["revision"][0] == revision]


def model_name(about: dict[str, Any]) -> str:
    """A server often names its model by the folder that it loaded."""
    return PurePosixPath(about["model"]).name if about["model"].startswith(("/", "~", ".")) else about["model"]


def marks(about: dict[str, Any]) -> list[str]:
    return [text for mark, text in _MARKS.items() if about.get(mark)]


def zero_shot_sections(folder: VersionFolder) -> list[Section]:
    info, tasks = folder.info(), dict[tuple[str, str], list[list[Cell]]]()
    for scores in stored_scores(folder):
        tasks.setdefault((scores["task"][0], scores["part"][0]), []).append(_row(scores))
    tables = [
        Table(
            task.capitalize(),
            f"{version_caption(info)} · zero-shot · a draw of sampled windows · part: {part} · inputs as listed",
            ("model", "inputs", *(TITLES[name] for name in _shown(task))),
            rows,
            wide=True,
            stacked=True,
        )
        for (task, part), rows in sorted(tasks.items())
    ]
    text = "Models that were asked without training. Their windows are a draw, so don't compare them with trained runs."
    return [Section("Zero-shot", text, [Part(blocks=tables)])] if tables else []


def _shown(task: str) -> list[str]:
    """A draw of windows holds no whole events."""
    return [name for name in HEADLINES[headline(task)] if name != "event_auprc"]


def _row(scores: pl.DataFrame) -> list[Cell]:
    about, metrics = scores.row(0, named=True), {row["metric"]: row for row in scores.iter_rows(named=True)}
    size = f"{about['parsed']:,} of {about['drawn']:,} windows scored" + (", with --limit" if about["limit"] else "")
    model = Cell(model_name(about), size, "; ".join(marks(about)) or None)
    return [model, Cell(about["inputs"]), *(score_cell(metrics[name]) for name in _shown(about["task"]))]
