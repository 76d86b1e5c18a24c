"""A scene as one picture: road frames above states, scores and signals, all on one time axis."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from av.video.reformatter import VideoReformatter
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from baton_assets.pages.plotting import COLOURS, GREEN, INK, MAX_LINES, MUTED, ORANGE, SKY, line_style, styled
from baton_assets.video.sampling import MAX_FRAME_AGE_S, Segment, fitted, frames_between, picture
from baton_assets.viewer.scene import ACTION_COLOURS, LANES, PANELS, Focus, Scene

STILLS = 5
MAX_RUNS = 3
MAX_NUMBERED = 55
_MARKS = {"handover": ("^", GREEN), "takeover": ("v", INK)}
_WIDTH_IN, _LEFT_IN, _RIGHT_IN, _HEAD_IN, _FOOT_IN = 10.0, 1.25, 0.2, 0.5, 0.95

Stills = Sequence[tuple[float, np.ndarray | None]]


def stills(segments: Sequence[Segment], focus: Focus) -> Stills:
    """A frame from the middle of each fifth of the span, so that each stands above its own instant."""
    found = []
    for time_s in np.linspace(focus.start_s, focus.end_s, 2 * STILLS + 1)[1::2]:
        _, frame = next(frames_between(segments, time_s, time_s + MAX_FRAME_AGE_S), (time_s, None))
        found.append((time_s, None if frame is None else picture(frame, VideoReformatter(), fitted(frame, 400))))
    return found if any(pixels is not None for _, pixels in found) else []


def write_picture(scene: Scene, frames: Stills, file: Path) -> None:
    panels = {
        name: panel
        for name, panel in PANELS.items()
        if scene.signals.select(list(panel[1])).count().sum_horizontal()[0]
    }
    heights = [
        *[(0.1, 1.1)] * bool(frames),
        (0.32, 1.35),
        *[(0.5, 0.85)] * len(scene.scores),
        *[(0.25, 0.68)] * len(panels),
    ]
    with styled():
        figure, rows = _stack(heights)
        if frames:
            _stills(rows.pop(0), frames)
        _lanes(rows[0], scene)
        for axes, (kind, runs) in zip(rows[1:], scene.scores.items(), strict=False):
            _scores(axes, kind, runs, scene.runs)
        for axes, (name, (unit, channels)) in zip(rows[1 + len(scene.scores) :], panels.items(), strict=True):
            _signals(axes, scene.signals, f"{name}\n{unit}", channels)
        for axes in rows:
            _marks(axes, scene)
            axes.set_xlim(scene.focus.start_s, scene.focus.end_s)
            axes.tick_params(labelbottom=axes is rows[-1])
        rows[-1].set_xlabel("seconds on the route's clock")
        _captions(figure, scene, bool(frames))
        figure.savefig(file, format="png", dpi=130, metadata={"Software": None})


def _stack(rows: Sequence[tuple[float, float]]) -> tuple[Figure, list[Axes]]:
    """Each row gives the inches above it, and its own."""
    bottoms = _HEAD_IN + np.cumsum([above + own for above, own in rows])
    total = bottoms[-1] + _FOOT_IN
    figure, left, width = Figure((_WIDTH_IN, total)), _LEFT_IN / _WIDTH_IN, 1 - (_LEFT_IN + _RIGHT_IN) / _WIDTH_IN
    boxes = [(left, 1 - bottom / total, width, own / total) for bottom, (_, own) in zip(bottoms, rows, strict=True)]
    return figure, [figure.add_axes(box) for box in boxes]


def _stills(row: Axes, frames: Stills) -> None:
    row.set_axis_off()
    for place, (_, pixels) in enumerate(frames):
        axes = row.inset_axes((place / STILLS + 0.003, 0, 1 / STILLS - 0.006, 1))
        axes.set_axis_off()
        if pixels is None:
            axes.text(0.5, 0.5, "no frame", color=MUTED, ha="center")
        else:
            axes.imshow(pixels)


def _lanes(axes: Axes, scene: Scene) -> None:
    time_s = scene.signals["time_s"].to_numpy()
    for lane, (channel, (_, colour)) in enumerate(LANES.items()):
        edges = np.flatnonzero(np.diff(scene.signals[channel].fill_null(0).to_numpy(), prepend=0, append=0))
        starts, ends = time_s[edges[::2]], time_s[np.minimum(edges[1::2], len(time_s) - 1)]
        axes.broken_barh(list(zip(starts, ends - starts, strict=True)), (lane - 0.33, 0.66), color=colour, lw=0.3)
        if not scene.signals[channel].count():
            axes.text(0.005, lane, "not recorded", color=MUTED, va="center", transform=axes.get_yaxis_transform())
    for action, colour in ACTION_COLOURS.items():
        seconds = [(middle - 0.5, 1) for middle in scene.actions.filter(action=action)["time_s"]]
        axes.broken_barh(seconds, (len(LANES) - 0.33, 0.66), color=colour, lw=0, antialiased=False)
    axes.set_yticks(range(len(LANES) + 1), [*(name for name, _ in LANES.values()), "action"])
    axes.set_ylim(len(LANES) + 0.6, -0.6)
    axes.grid(axis="y", visible=False)
    numbered_s, room_s = -np.inf, (scene.focus.end_s - scene.focus.start_s) / MAX_NUMBERED
    for number, at_s, kind in scene.events.select("number", "time_s", "kind").rows():
        marker, colour = _MARKS[kind]
        axes.plot(at_s, -0.8, marker, color=colour, ms=5, clip_on=False)
        if at_s - numbered_s >= room_s:
            axes.text(at_s, -1.1, str(number), ha="center", size=7)
            numbered_s = at_s


def _scores(axes: Axes, kind: str, runs: dict[str, pl.DataFrame], all_runs: list[str]) -> None:
    for place, (name, scored) in enumerate(sorted(list(runs.items())[:MAX_RUNS], key=lambda run: run[0], reverse=True)):
        style = line_style(place)
        style["color"] = COLOURS[all_runs.index(name) % MAX_LINES]
        name = textwrap.shorten(name, 42, placeholder="…")
        axes.plot(*scored[:, :2].to_numpy().T, drawstyle="steps-post", label=name, lw=1.1, **style)
        if "threshold" in scored:
            threshold = scored["threshold"][0]
            axes.axhline(threshold, color=style["color"], lw=0.8, linestyle=":", label=f"threshold {threshold:.3g}")
    axes.update_datalim([(0, 0), (0, 1)], updatex=False)
    axes.autoscale_view()
    best = f" · the best {MAX_RUNS} of {len(runs)} runs on val" if len(runs) > MAX_RUNS else ""
    axes.set_title(kind + best, loc="left", size=7.5, color=MUTED, pad=15)
    _name(axes, f"{kind.split()[0]}\nscore", legend=True)


def _signals(axes: Axes, signals: pl.DataFrame, title: str, channels: dict[str, str]) -> None:
    for place, (channel, name) in enumerate(channels.items()):
        axes.plot(signals["time_s"], signals[channel].to_numpy(), label=name, lw=1.1, **line_style(place))
    _name(axes, title, legend=len(channels) > 1)


def _name(axes: Axes, title: str, legend: bool) -> None:
    axes.set_ylabel(title, rotation=0, ha="left", va="center", color=INK)
    axes.yaxis.set_label_coords((0.15 - _LEFT_IN) / (_WIDTH_IN - _LEFT_IN - _RIGHT_IN), 0.5)
    axes.locator_params(axis="y", nbins=3)
    axes.ticklabel_format(useOffset=False)
    if legend:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, fontsize=7.5, borderaxespad=0, borderpad=0.1)


def _marks(axes: Axes, scene: Scene) -> None:
    for at_s, kind, onset_s in scene.events.select("time_s", "kind", "override_onset_s").rows():
        axes.axvline(at_s, color=_MARKS[kind][1], lw=0.7, alpha=0.6)
        if onset_s is not None and _is_close(scene.focus):
            axes.axvline(onset_s, color=INK, lw=0.9, linestyle=":")
    if window := scene.focus.window:
        axes.axvspan(*window, color=SKY, alpha=0.18, lw=0, zorder=0)
        axes.axvspan(window[1], window[1] + scene.focus.horizon_s, color=ORANGE, alpha=0.15, lw=0, zorder=0)


def _is_close(focus: Focus) -> bool:
    return focus.end_s - focus.start_s <= 60


def _captions(figure: Figure, scene: Scene, has_video: bool) -> None:
    height = figure.get_figheight()
    figure.text(0.015, 1 - 0.25 / height, scene.focus.title, size=11, weight="bold")
    notes = (
        scene.caption,
        "" if scene.scores else "no held-out scores",
        "road video, not blurred" if has_video else "",
    )
    figure.text(0.015, 1 - 0.44 / height, " · ".join(filter(None, notes)), color=MUTED)
    marks: list[Line2D | Patch] = [
        Line2D([], [], marker=marker, color=colour, ms=5, lw=0, label=kind) for kind, (marker, colour) in _MARKS.items()
    ]
    if _is_close(scene.focus) and scene.events["override_onset_s"].count():
        marks.append(Line2D([], [], color=INK, lw=0.9, linestyle=":", label="override onset"))
    if scene.focus.window:
        marks.append(Patch(color=SKY, alpha=0.25, lw=0, label="the window's input"))
    if scene.focus.horizon_s:
        marks.append(Patch(color=ORANGE, alpha=0.2, lw=0, label="its horizon"))
    actions = [Patch(color=colour, label=name) for name, colour in ACTION_COLOURS.items()]
    for above_in, handles in ((0.2, marks), (0.0, actions)):
        anchor = (_LEFT_IN / _WIDTH_IN - 0.012, above_in / height)
        figure.legend(handles=handles, loc="lower left", bbox_to_anchor=anchor, ncols=len(handles), handlelength=1.2)
