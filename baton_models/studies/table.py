"""The table of a study's scores."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from baton_models.metrics.table import METRICS
from baton_models.store.folder import VersionFolder
from baton_models.tables import Column, Table

_OF_A_RUN = {column.name: column for column in METRICS.columns}

STUDY = Table(
    "study",
    "a study's scores: a row per cell, sampling and metric. A cell that is left out has one, with a null metric",
    (
        Column("study", pl.String, "the study's name"),
        *(_OF_A_RUN[name] for name in ("version", "revision", "simulated", "quick")),
        Column("row", pl.String, "the label of the cell's row"),
        Column("column", pl.String, "the label of the cell's column"),
        Column("seeds", pl.Int64, "how many seeds the value is the mean of", nullable=True),
        *(
            replace(_OF_A_RUN[name], nullable=True)
            for name in ("run", "inputs", "scheme", "sampling", "metric", "value", "std", "low", "high", "reason")
        ),
        Column("note", pl.String, "what must be said beside the cell's scores", nullable=True),
        Column("difference", pl.Float64, "the value less the reference row's, on their common windows", nullable=True),
        Column("difference_low", pl.Float64, "the lower end of its paired 95% interval", nullable=True),
        Column("difference_high", pl.Float64, "the upper end of that interval", nullable=True),
    ),
)


def study_file(folder: VersionFolder, name: str, quick: bool) -> Path:
    """Its Markdown and LaTeX lie beside it."""
    return folder.runs / "studies" / f"{name}{'-quick' * quick}.parquet"
