"""The figures: scores beside the published ones, alarm budgets, and hours. Draw them inside `styled()`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from baton_assets.pages.plotting import BLUE, INK, MUTED, VERMILION
from baton_assets.paper.scores import HEADLINE, LEADING, Results
from baton_assets.paper.sheets import CONTINUOUS, Entry, Sheet
from baton_assets.report import plots
from baton_assets.versions.composition import composition
from baton_models.runs import scored_seed
from baton_models.tables import SAMPLINGS, TRANSITION_TASKS

FILES = (
    *(f"figure-{what}-{task}.pdf" for what in ("scores", "alarms") for task in TRANSITION_TASKS),
    "figure-hours.pdf",
)
"""All that may be drawn. A figure without data is not."""


@dataclass(frozen=True)
class Drawing:
    table: str
    """The table that it belongs with."""
    file: str
    title: str
    figure: Figure


def drawings(results: Results, headline: Sheet, caption: str) -> Iterator[Drawing]:
    marked = caption + " · quick" * results.quick
    for task in TRANSITION_TASKS:
        scores = [one for one in headline.entries if one.metric == "auprc" and one.column in (task, task + CONTINUOUS)]
        if any(one.value is not None for one in scores):
            yield Drawing(HEADLINE, f"figure-scores-{task}.pdf", task, _scores(scores, task, marked))
        shown = {one.row for one in scores if one.value is not None} & set(LEADING)
        cells = results.tables[HEADLINE].filter(column=task).select("row", "run").unique(maintain_order=True)
        runs = {
            row: scored_seed(results.folder.path, results.runs[key], SAMPLINGS[0], parts=["test"])
            for row, key in cells.rows()
            if row in shown
        }
        if runs:
            figure = plots.alarm_budget(runs, f"{marked} · {task} · sampled test windows · first seed")
            yield Drawing("Table 24", f"figure-alarms-{task}.pdf", task, figure)
    if hours := composition(results.folder).imbalance:
        yield Drawing("Table 7", "figure-hours.pdf", "Hours per contributor", plots.contribution(hours.hours, caption))


def _scores(entries: list[Entry], task: str, caption: str) -> Figure:
    rows = list(dict.fromkeys(one.row for one in entries if one.value is not None or one.published is not None))
    legend = [*SAMPLINGS, *(["published"] if any(one.published is not None for one in entries) else [])]
    axes = plots.new_axes(caption, legend, f"{task}: test AUPRC, 95% interval", "", 1.3, 0.25 * len(rows))
    for sampling, suffix, colour, shift in ((SAMPLINGS[0], "", BLUE, -0.14), (SAMPLINGS[1], CONTINUOUS, MUTED, 0.2)):
        own = [one for one in entries if one.column == task + suffix and one.row in rows]
        places = np.array([rows.index(one.row) + shift for one in own])
        value, low, high, theirs = np.array([(one.value, one.low, one.high, one.published) for one in own], float).T
        axes.hlines(places, low, high, colour, linewidth=1.2)
        axes.plot(value, places, "s" if suffix else "o", color=colour, ms=3 if suffix else 4, label=sampling)
        if not np.isnan(theirs).all():
            axes.plot(theirs, places, "|", color=VERMILION, ms=9, mew=2, label="published")
    axes.set_yticks(range(len(rows)), [row.replace(" with ", "\nwith ") for row in rows], color=INK, size=7.5)
    axes.set(xlim=(0, None), ylim=(len(rows) - 0.4, -0.6))
    axes.grid(axis="y", visible=False)
    return plots.finished(axes)
