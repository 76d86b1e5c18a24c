"""Printing results to standard output."""

import csv
import json
import math
import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from baton_assets.cli.options import Format

_UNWRAPPED = 100_000


def print_rows(columns: Sequence[str], rows: Iterable[Sequence[object]], form: Format = "table") -> None:
    """Print rows, as a stream where the format allows. Null is blank in a table and in CSV."""
    if form == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([_inert(cell) for cell in row] for row in rows)
    elif form == "json":
        sys.stdout.write("[")
        for index, row in enumerate(rows):
            record = {column: _finite(cell) for column, cell in zip(columns, row, strict=True)}
            sys.stdout.write(("," if index else "") + "\n" + json.dumps(record, default=str, ensure_ascii=False))
        sys.stdout.write("\n]\n")
    else:
        _print_table(columns, list(rows))


def _print_table(columns: Sequence[str], rows: list[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, column in enumerate(columns):
        numeric = any(isinstance(row[index], int | float) for row in rows)
        table.add_column(Text(column), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_shown(cell)) for cell in row))
    # A pipe gets whole lines, so that ids and paths can be searched for.
    Console(width=None if sys.stdout.isatty() else _UNWRAPPED).print(table)


def _shown(cell: object) -> str:
    if cell is None:
        return ""
    return str(round(cell, 6) if isinstance(cell, float) else cell).replace("\x1b", "␛")


def _inert(cell: object) -> object:
    """Keep a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def _finite(cell: object) -> object:
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell
