"""The report's plots, each small enough to be read on a phone. Call them inside `styled()`."""

import io
import textwrap
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from baton_assets.pages.plotting import BLUE, COLOURS, INK, MUTED, line_style
from baton_assets.report import curves
from baton_models.metrics.alarms import BUDGETS_PER_HOUR

Scored = Mapping[str, pl.DataFrame]
"""Each run's name, and its test windows with their scores."""

_WIDTH_IN, _LINE_IN, _CAPTION_CHARACTERS = 3.6, 0.155, 62
_BUDGETS = np.geomspace(0.5, 100, 200)


def contribution(hours: Sequence[float], caption: str) -> Figure:
    axes = new_axes(caption, [], "contributors, largest first", "hours")
    axes.bar(np.arange(1, len(hours) + 1), hours, color=BLUE, width=0.8 if len(hours) < 60 else 1)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.set_xlim(0.3, len(hours) + 0.7)
    axes.grid(axis="x", visible=False)
    return finished(axes)


def precision_recall(runs: Scored, caption: str) -> Figure:
    axes = new_axes(caption, list(runs), "recall", "precision")
    for place, (name, scored) in enumerate(runs.items()):
        recall, precision = curves.precision_recall(scored)
        axes.step([0, *recall], [precision[0], *precision], where="pre", label=name, **line_style(place))
    for rate in sorted({float(scored["label"].to_numpy().mean()) for scored in runs.values()}):
        axes.axhline(rate, color=MUTED, linewidth=0.8)
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    return finished(axes)


def alarm_budget(runs: Scored, caption: str) -> Figure:
    axes = new_axes(caption, list(runs), "false alarms allowed per hour", "events caught")
    for place, (name, scored) in enumerate(runs.items()):
        axes.step(_BUDGETS, curves.event_recall(scored, _BUDGETS), where="post", label=name, **line_style(place))
    ticks = (*BUDGETS_PER_HOUR, 20, 50, 100)
    axes.set(xscale="log", xlim=_BUDGETS[[0, -1]], ylim=(-0.01, 1.02))
    axes.set_xticks(ticks, list(map(str, ticks)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return finished(axes)


def reliability(risks: Scored, caption: str) -> Figure:
    axes = new_axes(caption, list(risks), "risk", "an event followed")
    for place, (name, scored) in enumerate(risks.items()):
        axes.plot(*curves.reliability(scored), marker="o", ms=3, label=name, **line_style(place))
    top = max(axes.get_xlim()[1], axes.get_ylim()[1])
    axes.plot([0, top], [0, top], color=MUTED, linewidth=0.8)
    axes.set(xlim=(0, top), ylim=(0, top))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set(major_formatter=_percent, major_locator=MaxNLocator(5, steps=[1, 2, 5, 10]))
    return finished(axes)


def approach(averages: Mapping[str, pl.DataFrame], caption: str) -> Figure:
    axes = new_axes(caption, list(averages), "seconds from the event", "mean risk")
    for place, (name, average) in enumerate(averages.items()):
        axes.plot(average["offset_s"], average["mean"], label=name, **line_style(place))
    axes.set(xlim=(None, 0), ylim=(0, None))
    axes.yaxis.set(major_formatter=_percent, major_locator=MaxNLocator(5, steps=[1, 2, 5, 10]))
    return finished(axes)


def spread(runs: Scored, caption: str) -> Figure:
    axes = new_axes(caption, [], "AUPRC of each contributor", "", left_in=0.15, plot_in=max(2.0, 0.47 * len(runs)))
    for place, (name, scored) in enumerate(runs.items()):
        values = curves.contributor_auprc(scored)
        jitter = 0.1 * np.resize([0, 1, -1], len(values)) * (len(values) > 8)
        axes.plot(values, place + jitter, "o", color=COLOURS[place], alpha=0.75, mec="white", ms=7, clip_on=False)
        if len(values):
            axes.vlines(np.median(values), place - 0.15, place + 0.15, color=INK, linewidth=1.2, zorder=3)
        axes.text(0.01, place - 0.22, textwrap.shorten(name, 52, placeholder="…"), va="bottom")
    axes.set(xlim=(0, 1), ylim=(len(runs) - 0.6, -0.65), yticks=[])
    axes.spines["left"].set_visible(False)
    return finished(axes)


def new_axes(caption: str, legend: Sequence[str], x: str, y: str, left_in: float = 0.56, plot_in: float = 1.9) -> Axes:
    """Laid out by hand: a layout engine would triple the report's time."""
    lines = textwrap.wrap(caption, _CAPTION_CHARACTERS)
    top, bottom = 0.12 + _LINE_IN * 1.1 * -(-len(legend) // _columns(legend)), 0.48 + 0.12 * len(lines)
    height = max(2.95, top + plot_in + bottom)
    figure = Figure((_WIDTH_IN, height))
    figure.text(0.005, 0.012, "\n".join(lines), color=MUTED, size=7, va="bottom")
    box = (left_in / _WIDTH_IN, bottom / height, 0.965 - left_in / _WIDTH_IN, 1 - (top + bottom) / height)
    return figure.add_axes(box, xlabel=x, ylabel=y)


def _percent(share: float, _: int) -> str:
    return f"{100 * share:.3g}%"


def _columns(legend: Sequence[str]) -> int:
    return 2 if max(map(len, legend), default=0) <= 19 else 1


def finished(axes: Axes) -> Figure:
    """Its figure, with the legend."""
    lines, names = axes.get_legend_handles_labels()
    if lines:
        short = [textwrap.shorten(name, 48, placeholder="…") for name in names]
        axes.figure.legend(lines, short, loc="upper left", ncols=_columns(names), borderaxespad=0, labelspacing=0.3)
    return cast(Figure, axes.figure)


def pdf(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="pdf", metadata=dict.fromkeys(("CreationDate", "Creator", "Producer")))
    return content.getvalue()


def svg(figure: Figure) -> str:
    text = io.StringIO()
    unsigned = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    figure.savefig(text, format="svg", metadata=unsigned)
    return text.getvalue()[text.getvalue().index("<svg") :]
