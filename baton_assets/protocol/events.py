"""Handovers and takeovers."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from baton_assets.protocol.stretches import OVERRIDES, Stretch, by_flags, last_rows
from baton_models.schema.recipe import TOLERANCE_S, Events
from baton_models.tables import TABLES

_SUBTYPES = {(True, False): "lateral", (False, True): "longitudinal", (True, True): "both"}


class Episode(NamedTuple):
    start_s: float
    end_s: float
    active: bool

    def shorter_than(self, seconds: float) -> bool:
        return self.end_s - self.start_s < seconds - TOLERANCE_S


def find_events(route_id: str, stretches: list[Stretch], rules: Events) -> pl.DataFrame:
    rows = [
        describe_event(route_id, stretch, time_s, kind, rules)
        for stretch in by_flags(stretches, rules.flags)
        for time_s, kind in _transitions(stretch, rules)
    ]
    return pl.DataFrame(rows, schema=TABLES["events"].schema, orient="row")


def describe_event(route_id: str, stretch: Stretch, time_s: float, kind: str, rules: Events) -> tuple[object, ...]:
    override = _override(stretch, time_s, rules.override_lookback_s) if kind == "takeover" else (None, None)
    return route_id, time_s, kind, _subtype(stretch, time_s, rules), *override


def with_onsets_over_horizon(windows: pl.DataFrame, stretches: list[Stretch], rules: Events) -> pl.DataFrame:
    """Where the horizon is longer than the recipe's look back, a takeover's onset is sought over all of it.

    Otherwise a window could end after a driver input that the shorter search did not see.
    """
    longer = windows.filter(pl.col("horizon_s") > rules.override_lookback_s, task="takeover", label=1)
    found = [
        (horizon_s, event_s, _override(stretch, event_s, horizon_s)[0])
        for horizon_s, event_s in longer.select("horizon_s", "event_s").unique().rows()
        for stretch in stretches
        if stretch.start_s <= event_s <= stretch.end_s
    ]
    onsets = pl.DataFrame(found, dict.fromkeys(("horizon_s", "event_s", "earlier_s"), pl.Float64), orient="row")
    joined = windows.join(onsets, on=["horizon_s", "event_s"], how="left", maintain_order="left")
    return joined.with_columns(pl.min_horizontal("override_onset_s", "earlier_s")).drop("earlier_s")


def _transitions(stretch: Stretch, rules: Events) -> list[tuple[float, str]]:
    raw = stretch.runs
    runs = list(map(Episode, raw.start_s.tolist(), raw.end_s.tolist(), raw.active.tolist()))
    for index in range(1, len(runs) - 1):
        if runs[index].shorter_than(rules.blip_s):
            runs[index] = runs[index]._replace(active=runs[index - 1].active)
    episodes = _merged(
        episode
        for episode in _merged(runs)
        if not episode.shorter_than(rules.min_active_s if episode.active else rules.min_manual_s)
    )
    kept, latest = [], {True: -np.inf, False: -np.inf}
    for episode in episodes[1:]:
        if episode.start_s - latest[episode.active] >= rules.min_spacing_s - TOLERANCE_S:
            latest[episode.active] = episode.start_s
            kept.append((episode.start_s, "handover" if episode.active else "takeover"))
    return kept


def _merged(episodes: Iterable[Episode]) -> list[Episode]:
    merged: list[Episode] = []
    for episode in episodes:
        if merged and merged[-1].active == episode.active:
            merged[-1] = merged[-1]._replace(end_s=episode.end_s)
        else:
            merged.append(episode)
    return merged


def _subtype(stretch: Stretch, time_s: float, rules: Events) -> str | None:
    """Which flags changed, from a little before the event to a little after. If none did, at the event's own row."""
    before, own, after = last_rows(stretch.time_s, time_s + rules.subtype_offset_s * np.array([-1.0, 0.0, 1.0]))
    for rows in ([max(before, 0), after], [max(own - 1, 0), own]):
        lateral, longitudinal = (flag[rows].sum() == 1 for flag in (stretch.lateral, stretch.longitudinal))
        if lateral or longitudinal:
            return _SUBTYPES[lateral, longitudinal]
    return None


def _override(stretch: Stretch, time_s: float, lookback_s: float) -> tuple[float | None, str | None]:
    """A takeover's onset and trigger. With no input seen, it was the system only if every input was recorded."""
    first = np.searchsorted(stretch.time_s, time_s - lookback_s - TOLERANCE_S)
    pressed = stretch.pressed[first : last_rows(stretch.time_s, time_s) + 1]
    rows, inputs = np.nonzero(pressed == 1)
    if len(rows):
        return float(stretch.time_s[first + rows[0]]), OVERRIDES[inputs[0]].removesuffix("Pressed")
    return None, None if np.isnan(pressed).any() else "system"
