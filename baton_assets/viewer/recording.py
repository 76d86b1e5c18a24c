"""A scene as a Rerun recording: video, signals, states and scores on one timeline. Needs the `viewer` extra."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.colors import to_rgba

from baton_assets.pages.plotting import COLOURS, MAX_LINES, RULE
from baton_assets.video.encoding import CLOCK_HZ, h264_packets
from baton_assets.video.sampling import TimedFrames
from baton_assets.viewer.scene import ACTION_COLOURS, LANES, PANELS, Scene
from baton_models.schema.channels import STREAMS
from baton_models.support.extras import needs_extra

with needs_extra("viewer"):
    import rerun as rr
    import rerun.blueprint as rrb

TIMELINE = "time_s"
MAX_WIDTH = 640
_ENCODING = {"preset": "superfast", "tune": "zerolatency", "crf": "26", "g": "20"}
_EVENT_COLOURS = {"handover": "#7cb342", "takeover": "#8a8f98"}
"""Both show in the light and in the dark theme."""
_MARK_REACH = 1e4
"""An event's line runs this far up and down, beyond the fixed range of every plot."""
_PATHS = {channel.name: f"signals/{stream}/{channel.name}" for stream in STREAMS for channel in STREAMS[stream]}


def write_recording(scene: Scene, videos: Mapping[str, TimedFrames], file: Path) -> None:
    with rr.RecordingStream("baton", send_properties=False) as recording:
        recording.save(file)
        recording.send_recording_name(f"{scene.focus.title} · {scene.caption}")
        cameras = [camera for camera, frames in videos.items() if _video(recording, camera, frames)]
        recording.send_blueprint(_layout(scene, cameras))
        _states(recording, scene)
        for number, runs in enumerate(scene.scores.values()):
            for place, name in enumerate(sorted(runs, reverse=True)):
                # A plot spans its own data, so each is padded to line up with the signals.
                edges = pl.DataFrame({"end_s": [scene.focus.start_s - 1e-3, scene.focus.end_s + 1e-3]})
                inside = runs[name].filter(pl.col("end_s") <= scene.focus.end_s)
                scored = pl.concat([inside, edges], how="diagonal").sort("end_s")
                _series(
                    recording,
                    f"scores/{number}/{place}",
                    name,
                    _run_colour(scene, name),
                    scored["end_s"],
                    scored["score"],
                )
        _event_marks(recording, scene)
        _key(recording, scene)
        _signals(recording, scene.signals)
    recording.disconnect()


def _at(time_s: Iterable[float]) -> list[rr.TimeColumn]:
    return [rr.TimeColumn(TIMELINE, duration=np.asarray(time_s, float))]


def _rgb(colour: str) -> list[int]:
    return [round(255 * share) for share in to_rgba(colour)]


def _series(
    recording: rr.RecordingStream, path: str, name: str, colour: str, time_s: pl.Series, values: pl.Series
) -> None:
    """A null becomes NaN, which Rerun draws as a gap."""
    style = rr.SeriesLines(
        names=name, colors=[_rgb(colour)], widths=1.2, interpolation_mode="StepAfter", aggregation_policy="Off"
    )
    recording.log(path, style, static=True)
    recording.send_columns(path, _at(time_s), rr.Scalars.columns(scalars=values.cast(pl.Float64).to_numpy()))


def _run_colour(scene: Scene, name: str) -> str:
    return COLOURS[scene.runs.index(name) % MAX_LINES]


def _event_marks(recording: rr.RecordingStream, scene: Scene) -> None:
    """Rerun has no vertical line, so each is a series that jumps from far below to far above, and then breaks off."""
    for kind, colour in _EVENT_COLOURS.items():
        if len(at_s := scene.events.filter(kind=kind)["time_s"].to_numpy()):
            time_s = pl.Series(np.add.outer(at_s, (0, 1e-4, 2e-4)).ravel())
            values = pl.Series(np.tile((-_MARK_REACH, _MARK_REACH, np.nan), len(at_s)))
            _series(recording, f"marks/{kind}", kind, colour, time_s, values)


def _key(recording: rr.RecordingStream, scene: Scene) -> None:
    """What the colours mean, as a list of its own: a plot's legend would cover its data."""
    runs = [name for name in scene.runs if any(name in own for own in scene.scores.values())]
    entries = {f"vertical line: {kind}": colour for kind, colour in _EVENT_COLOURS.items()}
    entries |= {f"score of {name}": _run_colour(scene, name) for name in runs}
    for panel, (_, channels) in PANELS.items():
        if len(channels) > 1 and any(scene.signals[channel].count() for channel in channels):
            entries |= {f"{panel}: {name}": colour for name, colour in zip(channels.values(), COLOURS, strict=False)}
    lines = rr.TextLog.columns(text=list(entries), color=np.array([*map(_rgb, entries.values())], np.uint8))
    recording.send_columns("key", _at([scene.focus.start_s] * len(entries)), lines)


def _signals(recording: rr.RecordingStream, signals: pl.DataFrame) -> None:
    places = {channel: place for _, channels in PANELS.values() for place, channel in enumerate(channels)}
    # The viewer loads in order, so the plotted channels go first.
    for channel in dict.fromkeys([*places, *_PATHS]):
        if signals[channel].count():
            _series(
                recording,
                _PATHS[channel],
                channel,
                COLOURS[places.get(channel, 0)],
                signals["time_s"],
                signals[channel],
            )


def _states(recording: rr.RecordingStream, scene: Scene) -> None:
    def lane(name: str, colours: Mapping[str, str], states: pl.DataFrame) -> None:
        path = f"states/{name.replace(' ', '_')}"
        recording.log(
            path, rr.StateConfiguration(values=list(colours), colors=[*map(_rgb, colours.values())]), static=True
        )
        changes = states.filter(pl.col("state").ne_missing(pl.col("state").shift()))
        if len(changes):
            column = rr.StateChange.columns(state=changes["state"].fill_null("").to_list())
            recording.send_columns(path, _at(changes["time_s"]), column)

    for channel, (name, colour) in LANES.items():
        state = pl.col(channel).replace_strict({0: "off", 1: "on"}, return_dtype=pl.String)
        lane(name, {"on": colour, "off": RULE}, scene.signals.select("time_s", state=state))
    seconds = scene.actions.select(pl.col("time_s") - 0.5, state="action")
    ends = seconds.filter(pl.col("time_s").diff(-1).fill_null(-np.inf) < -1.5).select(pl.col("time_s") + 1)
    actions = pl.concat([seconds, ends], how="diagonal").filter(pl.col("time_s") < scene.focus.end_s).sort("time_s")
    lane("action", ACTION_COLOURS, actions.with_columns(pl.col("time_s").clip(scene.focus.start_s)))
    if window := scene.focus.window:
        edges = {window[0]: "input", window[1]: "horizon"} | {window[1] + scene.focus.horizon_s: None}
        colours = {"input": COLOURS[5], "horizon": COLOURS[4]}
        lane("window", colours, pl.DataFrame({"time_s": list(edges), "state": list(edges.values())}))
    if len(scene.events):
        text = [f"{row['number']}: {row['kind']} ({row['subtype']})" for row in scene.events.iter_rows(named=True)]
        recording.send_columns("events", _at(scene.events["time_s"]), rr.TextLog.columns(text=text))


def _video(recording: rr.RecordingStream, camera: str, frames: TimedFrames) -> bool:
    path, sent = f"video/{camera}", False
    for packet in h264_packets(frames, _ENCODING, MAX_WIDTH):
        recording.set_time(TIMELINE, duration=(packet.pts or 0) / CLOCK_HZ)
        recording.log(path, rr.VideoStream.from_fields(sample=bytes(packet), is_keyframe=packet.is_keyframe))
        sent = True
    if sent:
        recording.log(path, rr.VideoStream(codec=rr.VideoCodec.H264), static=True)
    return sent


def _plot(name: str, contents: list[str], low: float, high: float) -> rrb.TimeSeriesView:
    margin = 0.08 * (high - low) or 1
    return rrb.TimeSeriesView(
        name=name,
        contents=[*contents, "/marks/**"],
        axis_x=rrb.TimeAxis(link="LinkToGlobal"),
        axis_y=rrb.ScalarAxis(range=(low - margin, high + margin), zoom_lock=True),
        plot_legend=rrb.PlotLegend(visible=False),
    )


def _layout(scene: Scene, cameras: list[str]) -> rrb.Blueprint:
    """Three columns, since Rerun leaves the values off the axis of a plot that is too low."""
    scores = []
    for number, (kind, runs) in enumerate(scene.scores.items()):
        values = np.concatenate([(0, 1), *(run["score"].drop_nulls().to_numpy() for run in runs.values())])
        scores.append(_plot(kind, [f"/scores/{number}/**"], values.min(), values.max()))
    signals = []
    for name, (unit, channels) in PANELS.items():
        if not np.isnan(values := scene.signals.select(list(channels)).to_numpy()).all():
            paths = [f"/{_PATHS[channel]}" for channel in channels]
            low, high = np.nanmin(values), np.nanmax(values)
            # Rerun labels powers of ten only, which can leave a lone 0 on the axis.
            signals.append(_plot(f"{name}: {low:.3g} to {high:.3g} {unit}", paths, low, high))
    body_only = rrb.TextLogColumns(timeline_columns=[], text_log_columns=["Body"])
    lists = rrb.Tabs(
        rrb.TextLogView(origin="key", name="colours", columns=body_only),
        rrb.TextLogView(origin="events", name="events"),
    )
    videos = [rrb.Spatial2DView(origin=f"video/{camera}", name=f"{camera}, not blurred") for camera in cameras]
    states = rrb.StateTimelineView(
        origin="states", name=f"states · {scene.caption}", time_view=rrb.TimeAxis(link="LinkToGlobal")
    )
    columns = [
        rrb.Vertical(*videos, states, row_shares=[*[3] * len(videos), 5]),
        rrb.Vertical(*scores, lists, row_shares=[*[1] * len(scores), 1.5]),
        *([rrb.Vertical(*signals)] if signals else []),
    ]
    time = rrb.TimePanel(timeline=TIMELINE, state="collapsed")
    return rrb.Blueprint(
        rrb.Horizontal(*columns), time, rrb.BlueprintPanel(state="collapsed"), rrb.SelectionPanel(state="collapsed")
    )
