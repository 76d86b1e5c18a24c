"""A study's table as people read it, in Markdown and in LaTeX."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from baton_models.metrics import presentation
from baton_models.metrics.presentation import HEADLINES, NULL, TITLES
from baton_models.studies.catalogue import Study
from baton_models.support.markdown import markdown_table
from baton_models.tables import SAMPLINGS

Scores = dict[str, dict[str, Any]]
"""One cell's rows of the table, by metric."""

LEFT_OUT = "left out"


@dataclass(frozen=True)
class Grid:
    caption: str
    rows: list[list[str]]
    """The header first."""
    detail: bool = False
    """For the files, but too much for a terminal."""


def heading(study: Study, table: pl.DataFrame) -> str:
    about = table.row(0, named=True)
    marks = [mark for mark in ("simulated", "quick") if about[mark]]
    return f"{study.title} ({about['version']}, revision {', '.join([str(about['revision']), *marks])})"


def grids(study: Study, table: pl.DataFrame) -> Iterator[Grid]:
    """Per sampling: the scores, their intervals, and the paired differences if the study has a reference row."""
    transitions = table["sampling"].is_not_null().any()
    opening = "Test scores" if all(column.part == "test" for column in study.columns) else "Scores"
    for sampling in SAMPLINGS if transitions else (None,):
        # Actions have one kind of window, and are shown once.
        own = table.filter(
            pl.col("sampling").eq_missing(sampling) | (pl.col("sampling").is_null() & (sampling == "sampled"))
        )
        if own["metric"].is_null().all():
            continue
        names = [TITLES[metric] for metric in HEADLINES if metric in own["metric"]]
        what, where = " or ".join(names), f" on {sampling} windows" if sampling else ""
        shown = "; for actions, ".join("AUPRC / event AUPRC" if name == "AUPRC" else name for name in names)
        yield Grid(f"{opening}{where}: {shown}", _rows(study, own, table, _score))
        yield Grid(f"95% intervals of {what}{where}", _rows(study, own, table, _interval), detail=True)
        if own["difference"].is_not_null().any():
            caption = f"{what} less that of '{study.against}'{where}, with the paired 95% interval"
            yield Grid(caption, _rows(study, own, table, _difference))


def notes(table: pl.DataFrame) -> list[str]:
    lines = []
    for (reason,), cells in table.filter(pl.col("metric").is_null()).group_by("reason", maintain_order=True):
        lines.append(f"Left out, because {reason}: {_named(cells, table)}.")
    undefined = table.filter(pl.col("metric").is_in(list(HEADLINES)), pl.col("value").is_null())
    for (reason, on_val), cells in undefined.group_by("reason", pl.col("column") == "val", maintain_order=True):
        lines.append(f"Null, with {reason} in {'val' if on_val else 'test'}: {_named(cells, table)}.")
    # Rows of one column can differ in their task, which is the second word of a run's key.
    alike = ("column", "sampling", "scheme", pl.col("run").str.split("-").list.get(1))
    if len(fewer := table.filter(metric="windows").filter(pl.col("value") < pl.col("value").max().over(alike))):
        lines.append(f"Scored on fewer routes, those that have what they read: {_named(fewer, table)}.")
    lines += _inputs(table.drop_nulls("inputs"))
    if (table["seeds"] > 1).any():
        lines.append(presentation.OVER_SEEDS)
    contributors = table.filter(pl.col("column") != "val", metric="contributors")["value"].drop_nulls().sort()
    if len(contributors) and (caution := presentation.caution(contributors[0])):
        lines.append(caution)
    if table["quick"][0]:
        lines.append(presentation.QUICK)
    lines += dict.fromkeys(
        line for note in table["note"].drop_nulls().unique(maintain_order=True) for line in note.splitlines()
    )
    if table["simulated"][0]:
        lines.append(presentation.SIMULATED)
    return lines


def markdown(study: Study, table: pl.DataFrame) -> str:
    parts = [f"# {heading(study, table)}"]
    for grid in grids(study, table):
        parts += [grid.caption, markdown_table(grid.rows[0], grid.rows[1:])]
    return "\n\n".join([*parts, "\n".join(f"- {note}" for note in notes(table))]) + "\n"


def latex(study: Study, table: pl.DataFrame) -> str:
    """Floats for the booktabs package, each with the version and the notes in its caption."""
    said = " ".join(notes(table))
    parts = [f"% {heading(study, table)}. {' '.join(said.split())}"]
    for grid in grids(study, table):
        caption = f"{heading(study, table)}. {grid.caption}. {said}"
        parts.append(presentation.latex_table(caption, grid.rows[0], grid.rows[1:]))
    return "\n".join(parts) + "\n"


def _rows(study: Study, own: pl.DataFrame, table: pl.DataFrame, show: Callable[[Scores], str]) -> list[list[str]]:
    texts = dict.fromkeys(table.filter(pl.col("metric").is_null()).select("row", "column").rows(), LEFT_OUT)
    for key, cell in own.drop_nulls("metric").group_by("row", "column"):
        texts[key] = show({row["metric"]: row for row in cell.iter_rows(named=True)})
    columns = [column.label for column in study.columns if column.label in own["column"]]
    rows = [[row.label, *(texts.get((row.label, column), "") for column in columns)] for row in study.rows]
    return [["", *columns], *(row for row in rows if any(row[1:]))]


def _headline(scores: Scores) -> dict[str, Any]:
    return next(scores[metric] for metric in HEADLINES if metric in scores)


def _score(scores: Scores) -> str:
    shown = [_headline(scores), *([scores["event_auprc"]] if "event_auprc" in scores else [])]
    if shown[0]["value"] is None:
        return NULL
    return " / ".join(presentation.value_text(row, deviation=row["seeds"] > 1) for row in shown)


def _interval(scores: Scores) -> str:
    row = _headline(scores)
    return presentation.interval_text(row["low"], row["high"])


def _difference(scores: Scores) -> str:
    value, low, high = (_headline(scores)[f"difference{end}"] for end in ("", "_low", "_high"))
    return "" if value is None else presentation.difference_text(value, low, high)


def _inputs(scored: pl.DataFrame) -> list[str]:
    """Each column's input set, that of its first row, and the rows that read another. Labels may say it already."""
    inputs, usual = pl.col("inputs"), pl.col("usual")
    said = pl.concat_str("row", "column", separator=" ").str.contains(inputs, literal=True)
    unsaid = scored.filter(~said).with_columns(usual=inputs.first().over("column"))
    groups = (
        *unsaid.group_by(usual, maintain_order=True),
        *unsaid.filter(inputs != usual).group_by(inputs, maintain_order=True),
    )
    named = ", ".join(f"{name} for {_named(cells, scored)}" for (name,), cells in groups)
    return [f"Inputs: {named}."] if named else []


def _named(cells: pl.DataFrame, table: pl.DataFrame) -> str:
    """The cells in few words: whole rows or whole columns by their labels, else each row with its columns."""
    every, chosen = (frame.select("row", "column").unique(maintain_order=True) for frame in (table, cells))
    if len(chosen) == len(every):
        return "every row"
    for axis in ("row", "column"):
        if len(every.join(chosen, on=axis, how="semi")) == len(chosen):
            return ("; " if axis == "row" else " and ").join(chosen[axis].unique(maintain_order=True))
    rows = chosen.group_by("row", maintain_order=True).agg(pl.col("column").str.join(", "))
    return "; ".join(f"{row} ({columns})" for row, columns in rows.rows())
