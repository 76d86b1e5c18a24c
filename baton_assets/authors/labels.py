"""One route's published rows as Baton's tables. What the authors did not publish follows Baton's own rules."""

from collections import Counter

import numpy as np
import polars as pl

from baton_assets.authors.reading import Published, as_action, as_flag
from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.protocol import authors_layout
from baton_assets.protocol.events import describe_event, with_onsets_over_horizon
from baton_assets.protocol.relabelling import NEAR_S
from baton_assets.protocol.windows import action_windows, transition_windows
from baton_assets.recordings.bundles.clock import OWN_START_S
from baton_models.loader.anticipation import anticipation_windows
from baton_models.schema.recipe import TOLERANCE_S
from baton_models.store.grid import points_before
from baton_models.tables import KINDS, RULES, TABLES

_MULTILABEL = [f"ml_{rule}" for rule in RULES]
_ROUNDING_S = 0.01
"""They give a window's end to two decimals."""


def adopted_tables(route: DecodedRoute, theirs: Published) -> tuple[dict[str, pl.DataFrame], Counter[str]]:
    """With them, how many rows can't be used, by cause."""
    lost: Counter[str] = Counter()
    if shift_s := route.facts.decoded.shift_s:
        theirs = {file: rebased(rows, pl.lit(shift_s)) for file, rows in theirs.items()}
    events, actions = _events(route, theirs), _actions(route, theirs)
    tables = {
        "events": events,
        "actions": actions,
        "transition_windows": _transition_windows(route, theirs, events, lost),
        "action_windows": _action_windows(route, theirs, actions, lost),
    }
    return {name: TABLES[name].conform(table) for name, table in tables.items()}, +lost


def rebased(rows: pl.DataFrame, shift_s: pl.Expr) -> pl.DataFrame:
    """Published times that are on their bundle's own clock, moved as the bundle's were. They stay text."""
    for column in set(authors_layout.TIMES).intersection(rows.columns):
        time_s = pl.col(column).cast(pl.Float64, strict=False)
        moved = pl.when(shift_s != 0, time_s > shift_s - OWN_START_S).then((time_s - shift_s).round(6).cast(pl.String))
        rows = rows.with_columns(moved.otherwise(column).alias(column))
    return rows


def _events(route: DecodedRoute, theirs: Published) -> pl.DataFrame:
    parts = [
        _described(route, theirs[file]["event_time_sec"].cast(pl.Float64), kind)
        if file in theirs
        else route.table("events").filter(kind=kind)
        for kind, file in authors_layout.EVENTS.items()
    ]
    return pl.concat(parts).sort("time_s", "kind")


def _described(route: DecodedRoute, times: pl.Series, kind: str) -> pl.DataFrame:
    """An event where the recording has no rows keeps its time, and has no subtype or onset."""
    rows: list[tuple[object, ...]] = []
    own = route.table("events").filter(kind=kind)
    for time_s in times.unique().sort():
        # Their times are rounded, which could put the override that caused a takeover just after it.
        if len(same := own.filter((pl.col("time_s") - time_s).abs() <= NEAR_S)):
            *_, subtype, onset_s, trigger = same.row(0)
            rows.append((route.route_id, time_s, kind, subtype, onset_s and min(onset_s, time_s), trigger))
            continue
        holding = next((one for one in route.stretches if one.start_s <= time_s <= one.end_s + NEAR_S), None)
        bare = (route.route_id, time_s, kind, None, None, None)
        rows.append(describe_event(route.route_id, holding, time_s, kind, route.recipe.events) if holding else bare)
    return pl.DataFrame(rows, TABLES["events"].schema, orient="row")


def _actions(route: DecodedRoute, theirs: Published) -> pl.DataFrame:
    """They publish no rules per second, so those are Baton's, put right where the two actions differ."""
    if authors_layout.ACTION_LABELS not in theirs:
        return route.table("actions")
    seconds = theirs[authors_layout.ACTION_LABELS].select(
        time_s=pl.col("timestamp").cast(pl.Float64), action=as_action("action_label")
    )
    own = route.table("actions").select("time_s", *_MULTILABEL, own="action")
    joined = seconds.sort("time_s", maintain_order=True).join_asof(own, on="time_s", strategy="nearest", tolerance=1)
    action, differs = pl.col("action"), pl.col("action").ne_missing(pl.col("own"))
    rules = [
        ((action == rule) | (pl.col(f"ml_{rule}") & ~(differs & (pl.col("own") == rule)))).alias(f"ml_{rule}")
        for rule in RULES
    ]
    return joined.with_columns(*rules, route_id=pl.lit(route.route_id)).with_columns(
        pl.col(_MULTILABEL).fill_null(False)
    )


def _usable(route: DecodedRoute, rows: pl.DataFrame, lost: Counter[str]) -> pl.DataFrame:
    """The windows that have an input, each once. Of two that end together, a positive one stays."""
    stretches, end_s = route.table("stretches"), rows["end_s"].to_numpy()
    starts = stretches["start_s"].to_numpy()
    stretch = np.maximum(np.searchsorted(starts, end_s, side="right") - 1, 0)
    points = points_before(starts[stretch], end_s.clip(-1e12, 1e12), route.recipe.signals.grid_hz)
    inside = rows.filter((points >= route.recipe.window_points) & (points <= stretches["points"].to_numpy()[stretch]))
    ordered = inside.sort("end_s", "label", descending=[False, True])
    distinct = ordered.filter(pl.col("end_s").diff().fill_null(1) > TOLERANCE_S)
    lost["windows that span a gap or reach past the recording"] += len(rows) - len(inside)
    lost["windows that are listed twice"] += len(inside) - len(distinct)
    return distinct


def _transition_windows(
    route: DecodedRoute, theirs: Published, events: pl.DataFrame, lost: Counter[str]
) -> pl.DataFrame:
    rules = route.recipe.windows
    own = transition_windows(route.clock, route.stretches, events, route.recipe)

    def family(task: str, horizon_s: float, otherwise: pl.DataFrame) -> pl.DataFrame:
        rows = theirs.get(authors_layout.samples_file(task, horizon_s))
        return otherwise if rows is None else _sampled(route, rows, events, task, horizon_s, lost)

    parts = [own.filter(sampling="continuous")]
    for horizon_s in sorted(set(rules.horizons_s)):
        sampled = own.filter(sampling="sampled", horizon_s=horizon_s)
        handover, takeover = (family(kind, horizon_s, sampled.filter(task=kind)) for kind in KINDS)
        safe = family("anticipation", horizon_s, anticipation_windows(takeover, rules.anticipation_buffer_s))
        if horizon_s == authors_layout.SAFE_HORIZON_S:
            takeover, safe = _with_their_onsets(takeover, safe, theirs, rules.anticipation_buffer_s)
        parts += [handover, takeover, safe]
    return pl.concat(parts)


def _with_their_onsets(
    takeover: pl.DataFrame, safe: pl.DataFrame, theirs: Published, buffer_s: float
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Move each override onset to the nearest time at which every buffer keeps the windows that they kept.

    They publish the windows of four buffers, and no onset. The loader makes any buffer's windows from the onset.
    """
    kept_s = {
        other_s: theirs[file].filter(as_flag("label"))["end_time_sec"].cast(pl.Float64)
        for file, other_s in authors_layout.BUFFERED.items()
        if file in theirs
    }
    if not kept_s:
        return takeover, safe
    kept_s[buffer_s] = safe.filter(label=1)["end_s"]
    trials = pl.concat(
        takeover.filter(label=1).select(
            "event_s", "override_onset_s", reach_s=pl.col("end_s") + one, kept=pl.col("end_s").is_in(ends.implode())
        )
        for one, ends in kept_s.items()
    )
    reach_s, event_s = pl.col("reach_s"), pl.col("event_s")
    bounds = trials.group_by("event_s").agg(
        pl.first("override_onset_s"),
        earliest_s=reach_s.filter("kept").max(),
        latest_s=reach_s.filter(~pl.col("kept")).min() - _ROUNDING_S,
    )
    onset_s = pl.max_horizontal("earliest_s", pl.min_horizontal("latest_s", pl.coalesce("override_onset_s", event_s)))
    # Where no buffer drops a window, they found no input by the driver, unless the windows all end too early to tell.
    no_input = pl.col("latest_s").is_null() & (pl.col("override_onset_s").is_null() | (onset_s > event_s + NEAR_S))
    onsets = bounds.select("event_s", override_onset_s=pl.when(~no_input).then(onset_s))
    moved = [
        windows.drop("override_onset_s").join(onsets, "event_s", "left", maintain_order="left").select(windows.columns)
        for windows in (takeover, safe)
    ]
    return moved[0], moved[1]


def _sampled(
    route: DecodedRoute, rows: pl.DataFrame, events: pl.DataFrame, task: str, horizon_s: float, lost: Counter[str]
) -> pl.DataFrame:
    kind = "handover" if task == "handover" else "takeover"
    named = pl.col("nearest_event_time") if "nearest_event_time" in rows.columns else pl.lit(None)
    windows = rows.select(
        end_s=pl.col("end_time_sec").cast(pl.Float64),
        label=as_flag("label"),
        named=named.cast(pl.Float64).fill_nan(None),
    )
    # A positive's event is the next published one; failing that, the one that its own row names.
    following = events.filter(kind=kind).select(following="time_s")
    windows = _usable(route, windows, lost).join_asof(
        following, left_on="end_s", right_on="following", strategy="forward", tolerance=horizon_s + NEAR_S
    )
    windows = windows.with_columns(event_s=pl.when("label").then(pl.coalesce("following", "named")))
    placed = windows.filter(~pl.col("label") | pl.col("event_s").is_not_null())
    lost["positive windows without an event"] += len(windows) - len(placed)
    described = _described(route, placed["event_s"].drop_nulls(), kind).drop("route_id")
    whole = placed.join(
        described, left_on="event_s", right_on="time_s", how="left", maintain_order="left"
    ).with_columns(
        window_id=route.clock.window_id(pl.lit(f"{task[0].upper()}{horizon_s:g}s")),
        route_id=pl.lit(route.route_id),
        task=pl.lit(task),
        horizon_s=horizon_s,
        sampling=pl.lit("sampled"),
    )
    windows = TABLES["transition_windows"].conform(whole)
    return with_onsets_over_horizon(windows, route.stretches, route.recipe.events)


def _action_windows(route: DecodedRoute, theirs: Published, actions: pl.DataFrame, lost: Counter[str]) -> pl.DataFrame:
    own = action_windows(route.clock, route.stretches, actions, route.recipe.windows)
    multilabel = theirs.get(authors_layout.MULTILABEL_SAMPLES)
    rows = theirs.get(authors_layout.ACTION_SAMPLES, multilabel)
    if rows is None:
        return own
    end_s = pl.col("end_time_sec").cast(pl.Float64).alias("end_s")
    rules = own.select("end_s", *_MULTILABEL)
    if multilabel is not None and len(multilabel):
        rules = multilabel.select(end_s, *(as_flag(name).alias(name) for name in _MULTILABEL)).sort("end_s")
    windows = _usable(route, rows.select(end_s, label=as_action("label")), lost)
    return windows.join_asof(rules, on="end_s", strategy="nearest").with_columns(
        pl.col(_MULTILABEL).fill_null(False),
        route_id=pl.lit(route.route_id),
        window_id=route.clock.window_id(pl.lit("action")),
    )
