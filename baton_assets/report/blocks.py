"""What the page is made of. The template lays these out, and decides nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from string import ascii_lowercase


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    """Smaller, under the text: an interval, mostly."""
    reason: str | None = None
    """Why the value or its interval is missing. It becomes a note under the table."""
    bar: float | None = None
    """A share, drawn as a bar."""
    span: tuple[float, float, float] | None = None
    """Low, value and high, between 0 and 1, drawn as a dot on a line."""
    shade: float = 0.0
    status: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    """What its figures were measured on."""
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    wide: bool = False
    prose: bool = False
    """Its cells are sentences, not numbers."""
    stacked: bool = False
    """On a narrow screen each row becomes a block of labelled values, so that none is hidden."""

    @property
    def reasons(self) -> dict[str, str]:
        """Each with its letter; a raised digit would read as a power."""
        reasons = dict.fromkeys(cell.reason for row in self.rows for cell in row if cell.reason)
        return dict(zip(reasons, cycle(ascii_lowercase), strict=False))


@dataclass(frozen=True)
class Plot:
    title: str
    svg: str
    """The caption is drawn in it, so that it survives being cut out."""
    note: str = ""


@dataclass(frozen=True)
class Part:
    title: str = ""
    text: str = ""
    caution: str = ""
    blocks: Sequence[Table | Plot] = ()
    more: Sequence[Table] = ()
    """Folded away until asked for."""


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    parts: Sequence[Part]


def hours_text(hours: float) -> str:
    return f"{hours:,.{2 if hours < 10 else 1 if hours < 100 else 0}f}"
