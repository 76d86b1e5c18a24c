"""The risk along new drives as one picture, with a row for each drive."""

import textwrap
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from baton_assets.pages.plotting import BLUE, INK, MUTED, VERMILION, styled, with_gaps
from baton_assets.prediction.drives import Drive, Predicted
from baton_models.schema.tasks import TASKS
from baton_models.support.errors import UsageError
from baton_models.training.naming import run_name, version_caption

MAX_DRIVES = 40


def write_picture(result: Predicted, file: Path) -> None:
    if len(result.drives) > MAX_DRIVES:
        raise UsageError(f"a picture holds at most {MAX_DRIVES} drives, not {len(result.drives)}: write a .csv")
    spec, height = result.spec, 1.15 + 1.75 * len(result.drives)
    with styled():
        figure = Figure((10, height))
        margins = {"left": 0.07, "right": 0.98, "top": 1 - 1.1 / height, "bottom": 0.5 / height, "hspace": 0.5}
        rows = figure.subplots(len(result.drives), squeeze=False, sharey=True, gridspec_kw=margins)[:, 0]
        for axes, drive in zip(rows, result.drives, strict=True):
            _drive(axes, drive, result)
        rows[-1].set(xlabel="seconds on the recording's clock", ylim=(0, None))
        title = f"Risk of a {TASKS[spec.task].event} within {spec.horizon_s:g} s"
        figure.text(0.015, 1 - 0.25 / height, title, size=11, weight="bold")
        about = f"{run_name(spec)}, fitted for {spec.task} on {version_caption(result.info)} · {result.alarm.rule}"
        figure.text(0.015, 1 - 0.45 / height, about, color=MUTED)
        anchor = (0.008, 1 - 0.5 / height)
        figure.legend(*rows[0].get_legend_handles_labels(), loc="upper left", bbox_to_anchor=anchor, ncols=4)
        figure.savefig(file, format="png", dpi=130, metadata={"Software": None})


def _drive(axes: Axes, drive: Drive, result: Predicted) -> None:
    line = with_gaps(drive.table.select("end_s", "risk"), result.info.recipe.windows.step_s)
    axes.plot(*line.to_numpy().T, color=BLUE, lw=1, drawstyle="steps-post", label="risk")
    at = result.alarm.risk(np.array([result.alarm.threshold]))[0]
    axes.axhline(at, color=VERMILION, lw=0.8, linestyle="--", label="threshold")
    alarms = drive.table.filter(pl.col("alarm") == 1)
    axes.plot(alarms["end_s"], alarms["risk"], "o", color=VERMILION, ms=3.5, label="alarm")
    happened = f"a {TASKS[result.spec.task].event} happened"
    axes.vlines(drive.event_s, 0, 1, INK, lw=0.7, alpha=0.6, transform=axes.get_xaxis_transform(), label=happened)
    marks = ("simulated" * drive.simulated, f"lacks {', '.join(drive.lacking)}" * bool(drive.lacking), *drive.notes)
    axes.set_title(textwrap.shorten(" · ".join(filter(None, (drive.name, *marks))), 150), loc="left", size=8)
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
