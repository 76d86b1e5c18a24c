"""Markdown tables."""

from collections.abc import Iterable, Sequence

from tabulate import tabulate


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Each cell is shown as `str` gives it, on one line; None is an empty cell."""
    cells = [["" if cell is None else " ".join(str(cell).split()).replace("|", r"\|") for cell in row] for row in rows]
    return tabulate(cells, header, "github", stralign=None, disable_numparse=True)
