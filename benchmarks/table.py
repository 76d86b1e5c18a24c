"""A benchmark's figures as rows of Markdown."""

import importlib
import tempfile
from pathlib import Path

from benchmarks.figures import Figure, Skipped

HEADER = "| path | unit | Baton | reference | gain | target |\n| --- | --- | --- | --- | --- | --- |"


def row(figure: Figure | Skipped) -> str:
    if isinstance(figure, Skipped):
        return f"| {figure.path} | | skipped: {figure.why} | | | {figure.target} |"
    reference = "" if figure.reference is None else f"{_number(figure.reference)} ({figure.reference_name})"
    gain = "" if figure.gain is None else f"{figure.gain:.2f}×"
    return f"| {figure.path} | {figure.unit} | {_number(figure.baton)} | {reference} | {gain} | {figure.target} |"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def print_figures(name: str, large: bool) -> None:
    if measure := getattr(importlib.import_module(f"benchmarks.{name}"), "measure", None):
        with tempfile.TemporaryDirectory() as scratch:
            for figure in measure(Path(scratch), large):
                print(row(figure), flush=True)
