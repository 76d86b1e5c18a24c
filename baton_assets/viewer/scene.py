"""What is shown of a route: a span of its signals, states, events and scores. The picture and Rerun both draw this."""

from dataclasses import dataclass

import polars as pl

from baton_assets.pages.plotting import BLUE, GREEN, ORANGE, PURPLE, RULE, SKY, VERMILION, YELLOW, with_gaps
from baton_assets.protocol.resampling import grid_times
from baton_assets.viewer.places import Place, is_window
from baton_models.analysis.alarm import run_alarm
from baton_models.support.errors import UsageError
from baton_models.support.files import read_table
from baton_models.tables import TRANSITION_TASKS
from baton_models.training.finding import runs_named
from baton_models.training.run_folder import RunFolder, current_specs

AROUND_S = 10.0
PANELS = {
    "speed": ("m/s", {"vEgo": "speed"}),
    "acceleration": ("m/s²", {"aEgo": "acceleration"}),
    "steering": ("°, left +", {"steeringAngleDeg": "steering angle"}),
    "lead": ("m", {"leadOne_dRel": "distance to the lead"}),
    "face": ("rad", {"face_yaw": "yaw", "face_pitch": "pitch"}),
}
"""Each panel's unit and channels."""
LANES = {
    "cc_latActive": ("assisted steering", BLUE),
    "cruiseState_enabled": ("cruise", BLUE),
    "steeringPressed": ("driver steers", VERMILION),
    "brakePressed": ("brake", VERMILION),
    "gasPressed": ("gas", VERMILION),
}
ACTION_COLOURS = {
    "Stopped": "#39434e",
    "LaneChange": PURPLE,
    "Turning": YELLOW,
    "Braking": ORANGE,
    "Accelerating": GREEN,
    "CarFollowing": SKY,
    "Cruising": RULE,
}


@dataclass(frozen=True)
class Focus:
    """The span of a route that is shown."""

    title: str
    name: str
    """The name of its file, without the suffix."""
    start_s: float
    end_s: float
    window: tuple[float, float] | None = None
    horizon_s: float = 0.0


@dataclass(frozen=True)
class Scene:
    focus: Focus
    caption: str
    signals: pl.DataFrame
    """`time_s` and every channel, with a row of nulls after each stretch, so that no line crosses a gap."""
    events: pl.DataFrame
    """With each one's `number` in its route."""
    actions: pl.DataFrame
    scores: dict[str, dict[str, pl.DataFrame]]
    """By the windows' description and then by run, the best on val first: `end_s` and `score`, null in the gaps.
    A run that was asked for by name also has its `threshold`."""
    runs: list[str]
    """Every run's name in the version. A run's place here gives its colour, in every panel and for every route."""


def events_of(place: Place) -> pl.DataFrame:
    return place.table("events").sort("time_s").with_row_index("number", 1)


def focus_on(place: Place, what: str, event: int | None, at_s: float | None) -> Focus:
    route_id, stretches = place.route_id, place.table("stretches")
    if stretches.is_empty():
        raise UsageError(f"{route_id} has no vehicle rows to show")
    first_s, last_s = stretches["start_s"][0], stretches["end_s"][-1]
    if is_window(what) + (event is not None) + (at_s is not None) > 1:
        raise UsageError("a window, --event and --at each choose what is shown: give one of them")
    if is_window(what):
        return _window(place, what)
    if event is not None:
        events = events_of(place)
        if not 1 <= event <= len(events):
            raise UsageError(f"{route_id} has no event {event}: it has {len(events) or 'none'}")
        row = events.row(event - 1, named=True)
        title = (
            f"Event {event} of {route_id}: {row['kind']} ({row['subtype'] or 'no subtype'}) at {row['time_s']:.2f} s"
        )
        return Focus(title, f"{route_id}-event-{event}", row["time_s"] - AROUND_S, row["time_s"] + AROUND_S)
    if at_s is not None:
        if not first_s <= at_s <= last_s:
            raise UsageError(f"{route_id} runs from {first_s:.1f} to {last_s:.1f} s, and {at_s:g} s is outside that")
        return Focus(f"{route_id} around {at_s:g} s", f"{route_id}-at-{at_s:g}", at_s - AROUND_S, at_s + AROUND_S)
    return Focus(f"Route {route_id}", route_id, first_s, max(last_s, first_s + 1))


def signals_of(place: Place) -> pl.DataFrame:
    stretches = place.table("stretches")
    grid = place.table("grid").with_columns(
        time_s=grid_times(stretches, place.recipe.signals),
        # Without a lead the radar repeats an old distance, or gives 0.
        leadOne_dRel=pl.when(pl.col("leadOne_status") == 1).then("leadOne_dRel"),
    )
    gaps = stretches.select(time_s=pl.col("end_s") + 1 / place.recipe.signals.grid_hz)
    return pl.concat([grid, gaps], how="diagonal").sort("time_s")


def scene_of(place: Place, focus: Focus, model: str | None = None, budget: float | None = None) -> Scene:
    """With a `model`, only its scores are shown, with the threshold that `baton errors` uses."""
    shown = pl.col("time_s").is_between(focus.start_s, focus.end_s)
    actions = place.table("actions").filter(pl.col("time_s").is_between(focus.start_s - 0.5, focus.end_s + 0.5))
    signals, events = signals_of(place).filter(shown), events_of(place).filter(shown)
    scores = _scores(place, focus, model, budget)
    names = {RunFolder(place.folder.path, one).name for one in current_specs(place.folder.path)} if place.folder else ()
    return Scene(focus, place.caption, signals, events, actions, scores, sorted(names, reverse=True))


def _window(place: Place, window_id: str) -> Focus:
    tables = (place.table(name).filter(window_id=window_id) for name in ("transition_windows", "action_windows"))
    row = next((table.row(0, named=True) for table in tables if len(table)), None)
    if row is None:
        raise UsageError(f"{place.route_id} has no window {window_id} ({place.caption})")
    end_s, horizon_s = row["end_s"], row.get("horizon_s", 0.0)
    kind = f"{row['task']}, {horizon_s:g} s, {row['sampling']}" if "task" in row else "action"
    label = {0: "negative", 1: "positive"}.get(row["label"], row["label"])
    window = (end_s - place.recipe.windows.length_s, end_s)
    return Focus(
        f"Window {window_id} ({kind}): {label}", window_id, window[0] - 3, end_s + horizon_s + 3, window, horizon_s
    )


def _scores(place: Place, focus: Focus, model: str | None, budget: float | None) -> dict[str, dict[str, pl.DataFrame]]:
    """Stored predictions of each run's first seed. A route that a run was fitted on has none."""
    specs = current_specs(place.folder.path) if place.folder else []
    if model and not (specs := runs_named(model, specs)):
        raise UsageError(f"{model} is no trained model or run of this route's version")
    if not place.folder:
        return {}
    found: dict[str, dict[str, pl.DataFrame]] = {}
    windows = place.table("transition_windows").filter(
        pl.col("end_s").is_between(focus.start_s, focus.end_s), sampling="continuous"
    )
    runs = [RunFolder(place.folder.path, spec) for spec in specs if spec.task in TRANSITION_TASKS]
    for run in sorted(runs, key=_val_auprc, reverse=True):
        piece, part = run.held_out(place.route_id)
        spec = piece.spec
        if part and (model or spec.model != "base_rate"):
            scored = windows.join(piece.predictions(spec.seeds[0], "continuous"), on="window_id")
            kind = f"{spec.task} within {spec.horizon_s:g} s · {spec.scheme} {part} · inputs {spec.inputs} · continuous"
            if len(scored):
                line = with_gaps(scored.select("end_s", "score"), place.recipe.windows.step_s)
                if model:
                    line = line.with_columns(threshold=run_alarm(run.version, spec, None, budget).threshold)
                found.setdefault(kind, {})[run.name] = line
    return dict(sorted(found.items()))


def _val_auprc(run: RunFolder) -> float:
    if not run.metrics.is_file():
        return 0.0
    means = read_table(run.metrics).filter(pl.col("seed").is_null(), part="val", metric="auprc", sampling="continuous")
    return float(means["value"].sum())
