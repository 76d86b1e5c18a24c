"""One of the paper's tables as plain values. The page, the CSV file and the LaTeX are all made from these."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

ALL = "all"
"""The column of a table that has just one."""
CONTINUOUS = ", continuous"
"""Ends the name of a column that is scored on `continuous` windows."""


@dataclass(frozen=True)
class Entry:
    row: str
    column: str
    metric: str
    value: float | None
    low: float | None = None
    high: float | None = None
    why: str | None = None
    """Why the value, or its interval, is missing."""
    published: Decimal | None = None
    """With as many digits as the authors gave."""

    @property
    def agrees(self) -> bool | None:
        """Whether the published figure lies within our interval, at its own precision. A count must equal ours."""
        if self.published is None or self.value is None or self.why:
            return None
        ends = (self.value, self.value) if self.low is None or self.high is None else (self.low, self.high)
        low, high = (Decimal(end).quantize(self.published) for end in ends)
        return low <= self.published <= high


@dataclass(frozen=True)
class Sheet:
    table: str
    """The paper's name for it, such as `Table 15`, or Baton's where it has no number. Sheets may share one."""
    title: str
    entries: Sequence[Entry]
    notes: Sequence[str] = ()
    trained: bool = False
    """It holds scores of the studies' runs, which may be quick ones."""


def share(row: str, column: str, part: float, whole: float, why: str = "there is nothing to count") -> Entry:
    return Entry(row, column, "share", part / whole) if whole else Entry(row, column, "share", None, why=why)
