"""The windows of every task. They depend on their own route alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baton_assets.protocol.events import with_onsets_over_horizon
from baton_assets.protocol.stretches import Stretch, Times, by_flags, steps
from baton_models.loader.anticipation import ends_before_onset
from baton_models.schema.recipe import TOLERANCE_S, Recipe, Windows
from baton_models.schema.tasks import TASKS
from baton_models.tables import ACTIONS, KINDS, RULES, TABLES


@dataclass(frozen=True)
class Clock:
    """Names a route's windows by the device's own clock, which stays put when earlier segments arrive later."""

    route_id: str
    origin_s: float = 0.0

    def window_id(self, family: pl.Expr) -> pl.Expr:
        microseconds = ((pl.col("end_s") + self.origin_s) * 1e6 + 0.25).round().cast(pl.Int64)
        return pl.concat_str(pl.lit(self.route_id), family, microseconds, separator="-")


def transition_windows(clock: Clock, stretches: list[Stretch], events: pl.DataFrame, recipe: Recipe) -> pl.DataFrame:
    """The windows of every task that predicts an event."""
    stretches = by_flags(stretches, recipe.events.flags)
    of_kinds = with_onsets_over_horizon(_windows_of_kinds(clock, stretches, events, recipe), stretches, recipe.events)
    parts = []
    for name, task in TASKS.items():
        if task.event is None:
            continue
        windows = of_kinds.filter(task=task.event)
        if task.before_onset:
            # A takeover whose trigger is unknown may have begun at any time.
            unknown = (pl.col("label") == 1) & pl.col("trigger").is_null() & pl.col("override_onset_s").is_null()
            windows = windows.filter(ends_before_onset(recipe.windows.anticipation_buffer_s), ~unknown)
        window_id = clock.window_id(task.code + pl.col("family"))
        parts.append(windows.with_columns(task=pl.lit(name), window_id=window_id, route_id=pl.lit(clock.route_id)))
    return TABLES["transition_windows"].conform(pl.concat(parts))


def _windows_of_kinds(clock: Clock, stretches: list[Stretch], events: pl.DataFrame, recipe: Recipe) -> pl.DataFrame:
    """For each kind of event, horizon and sampling, with what is known of each positive's event."""
    rules, triggers = recipe.windows, recipe.events.triggers
    wanted = pl.lit(True) if triggers is None else pl.col("trigger").is_in(triggers).fill_null(False)
    events = events.with_columns(wanted=(pl.col("kind") == "handover") | wanted)
    families, ends, positives = [], [], []
    for kind in KINDS:
        rows = np.flatnonzero((events["kind"] == kind).to_numpy())
        event_s, active = events["time_s"].to_numpy()[rows], kind == "takeover"
        count = int(events["wanted"].to_numpy()[rows].sum())
        for horizon in sorted(set(rules.horizons_s)):
            candidates = _joined(_negative_candidates(stretches, event_s, active, horizon, rules))
            sampled = _distinct(
                np.append(
                    _joined(_positives(stretches, event_s, active, horizon, rules)),
                    _draw(candidates, count, f"{clock.route_id} {kind} {horizon}", horizon, rules),
                )
            )
            continuous = continuous_ends(stretches, active, horizon, rules)
            for sampling, end_s in (("sampled", sampled), ("continuous", continuous)):
                following = np.searchsorted(event_s, end_s + TOLERANCE_S, side="right")
                within = np.append(event_s, np.inf)[following] <= end_s + horizon + TOLERANCE_S
                families.append((kind, horizon, sampling, f"{horizon:g}{sampling[0]}"))
                ends.append(end_s)
                positives.append(np.where(within, np.append(rows, -1)[following], -1))
    family = pl.DataFrame(families, schema=["task", "horizon_s", "sampling", "family"], orient="row")
    event = pl.Series(np.concatenate(positives)).cast(pl.UInt32, strict=False)
    described = events.select("subtype", "override_onset_s", "trigger", "wanted", event_s="time_s")
    windows = family[np.repeat(np.arange(len(ends)), [len(end_s) for end_s in ends])].with_columns(
        *(column.gather(event) for column in described), end_s=np.concatenate(ends), label=event.is_not_null()
    )
    return windows.cast({"label": pl.Int8}).filter(pl.col("wanted").fill_null(True))


def _joined(parts: Iterator[Times]) -> Times:
    return np.concatenate([np.empty(0), *parts])


def _distinct(end_s: Times) -> Times:
    """In order, and once each: two close events can ask for the same window."""
    end_s = np.sort(end_s)
    return end_s[np.diff(end_s, prepend=-np.inf) > TOLERANCE_S]


def _positives(
    stretches: list[Stretch], event_s: Times, active: bool, horizon: float, rules: Windows
) -> Iterator[Times]:
    for stretch in stretches:
        first, last = np.searchsorted(event_s, [stretch.start_s, stretch.end_s + TOLERANCE_S])
        for event in event_s[first:last]:
            end_s = steps(max(stretch.start_s + rules.length_s, event - horizon), rules.step_s, event)
            yield end_s[(end_s < event - TOLERANCE_S) & (stretch.runs.active_at(end_s) == active)]


def _negative_candidates(
    stretches: list[Stretch], event_s: Times, active: bool, horizon: float, rules: Windows
) -> Iterator[Times]:
    margin = rules.negative_margin_s + TOLERANCE_S
    for runs in (stretch.runs for stretch in stretches):
        for start, end in zip(runs.start_s[runs.active == active], runs.end_s[runs.active == active], strict=True):
            end_s = steps(start + rules.length_s, rules.negative_step_s, end - horizon)
            yield end_s[np.searchsorted(event_s, end_s - margin) == np.searchsorted(event_s, end_s + horizon + margin)]


def _draw(candidates: Times, events: int, key: str, horizon: float, rules: Windows) -> Times:
    count = min(int(rules.negatives_per_event_second * horizon * events + 1e-9), rules.max_negatives)
    # The bit generator's raw stream, unlike Generator's methods, is the same in every NumPy release.
    order = np.random.PCG64([rules.seed, *key.encode()]).random_raw(len(candidates)).argsort()
    return candidates[order[:count]]


def continuous_ends(stretches: list[Stretch], active: bool, horizon: float, rules: Windows) -> Times:
    """Every step in this state of control that has a whole window before it and `horizon` seconds after it."""
    ends = ((one, steps(one.start_s + rules.length_s, rules.step_s, one.end_s - horizon)) for one in stretches)
    return _joined(end_s[stretch.runs.active_at(end_s) == active] for stretch, end_s in ends)


def action_windows(clock: Clock, stretches: list[Stretch], actions: pl.DataFrame, rules: Windows) -> pl.DataFrame:
    end_s = _joined(steps(stretch.start_s + rules.length_s, rules.step_s, stretch.end_s) for stretch in stretches)
    time_s = actions["time_s"].to_numpy()
    first, after = (np.searchsorted(time_s, edge - TOLERANCE_S) for edge in (end_s - rules.length_s, end_s))
    labelled = after > first
    end_s, first, after = end_s[labelled], first[labelled], after[labelled]

    def count(holds: NDArray[np.bool_]) -> NDArray[np.intp]:
        running = np.append(0, np.cumsum(holds))
        return running[after] - running[first]

    def rank(holds: NDArray[np.bool_]) -> NDArray[np.intp]:
        """Highest for the commonest label, and among equals for the one that comes first in the window."""
        rows = np.append(np.flatnonzero(holds), len(holds))
        return count(holds) * (len(holds) + 1) - rows[np.searchsorted(rows, first)]

    ranks = [rank((actions["action"] == action).to_numpy()) for action in ACTIONS]
    windows = pl.DataFrame(
        {
            "end_s": end_s,
            "label": pl.Series(ACTIONS).gather(np.argmax(ranks, axis=0)),
            **{f"ml_{rule}": 2 * count(actions[f"ml_{rule}"].to_numpy()) >= after - first for rule in RULES},
        }
    )
    named = windows.with_columns(route_id=pl.lit(clock.route_id), window_id=clock.window_id(pl.lit("action")))
    return TABLES["action_windows"].conform(named)
