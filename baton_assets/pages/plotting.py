"""What the report and the viewer share: colours and plot style."""

from contextlib import AbstractContextManager
from typing import Any

import matplotlib.style
import numpy as np
import polars as pl

INK, MUTED, RULE = "#1c2530", "#5a6673", "#e2e6ea"
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, YELLOW = COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7"),
    *("#e69f00", "#56b4e9", "#f0e442"),
)
"""Okabe and Ito's, which stay apart under every common colour blindness."""
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5)), (0, (8, 2)), (0, (3, 1, 1, 1, 1, 1)))
MAX_LINES = len(_DASHES)

_STYLE = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 8.5,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": "#aab2bb",
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "baton",
}


def styled() -> AbstractContextManager[None]:
    """Make and save figures inside it. The user's own matplotlibrc has no say, so the bytes are the same anywhere."""
    return matplotlib.style.context(["default", _STYLE])


def line_style(place: int) -> dict[str, Any]:
    """Lines differ in their dashes too, so that colour is never the only sign."""
    return {"color": COLOURS[place], "linestyle": _DASHES[place]}


def with_gaps(rows: pl.DataFrame, step_s: float) -> pl.DataFrame:
    """Rows by `end_s`, with a row of nulls after each run of steps, so that no line crosses a gap."""
    end_s = np.sort(rows["end_s"].to_numpy())
    last = end_s[np.diff(end_s, append=np.inf) > 1.5 * step_s]
    return pl.concat([rows, pl.DataFrame({"end_s": last + step_s})], how="diagonal").sort("end_s")
