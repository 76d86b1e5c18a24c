"""Printing results to standard output."""

import csv
import json
import math
import shutil
import sys
from collections.abc import Iterable, Sequence

import typer

from baton_assets.cli.options import Format
from baton_assets.support.spreadsheets import inert

_NARROWEST = 20


def print_step(title: str) -> None:
    """The start of one step of a long command. It is progress, so it goes to standard error."""
    typer.secho(title, bold=True, err=True)


def print_rows(columns: Sequence[str], rows: Iterable[Sequence[object]], form: Format = "table") -> None:
    """Null is blank in a table and in CSV."""
    if form == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([inert(cell) for cell in row] for row in rows)
    elif form == "json":
        records = (dict(zip(columns, map(_finite, row), strict=True)) for row in rows)
        print("[", ",\n".join(json.dumps(one, default=str, ensure_ascii=False) for one in records), "]", sep="\n")
    else:
        _print_table(columns, list(rows))


def _print_table(columns: Sequence[str], rows: list[Sequence[object]]) -> None:
    from tabulate import tabulate

    cells = [[_shown(cell) for cell in row] for row in rows]
    numeric = [any(isinstance(row[index], int | float) for row in rows) for index in range(len(columns))]
    widths = [max(len(name) + 2, *map(len, column), 0) for name, *column in zip(columns, *cells, strict=True)]
    # On a terminal the widest column is wrapped to fit. A pipe gets whole lines, so that they can be searched.
    room = shutil.get_terminal_size().columns - sum(width + 2 for width in widths) + max(widths)
    wrapped = rows and sys.stdout.isatty() and _NARROWEST <= room < max(widths)
    limits = [room if width == max(widths) else None for width in widths] if wrapped else None
    sides = ["right" if is_numeric else "left" for is_numeric in numeric] if rows else None
    print(tabulate(cells, columns, disable_numparse=bool(rows), colalign=sides, maxcolwidths=limits))


def _shown(cell: object) -> str:
    if cell is None:
        return ""
    return str(round(cell, 6) if isinstance(cell, float) else cell).replace("\x1b", "␛")


def _finite(cell: object) -> object:
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell
