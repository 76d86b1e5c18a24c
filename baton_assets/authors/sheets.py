"""A version's tables in the authors' columns, route by route. WHO and the row ids are added when they are written."""

import math

import numpy as np
import polars as pl

from baton_assets.authors import layout
from baton_assets.benchmark.stretches import FLAGS
from baton_models.files import read_table
from baton_models.folder import VersionFolder
from baton_models.grid import points_before
from baton_models.recipe import Recipe

EVENT_TYPES = {"handover": "activation", "takeover": "takeover"}
_ACTIVE = pl.any_horizontal(pl.col(FLAGS) == 1).fill_null(False)


def segments(duration_s: float) -> int:
    return max(math.ceil(duration_s / 60), 1)


def route_sheets(version: VersionFolder, recipe: Recipe, route: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """`route` is one row of the version's routes."""

    def table(name: str, columns: list[str] | None = None) -> pl.DataFrame:
        return read_table(version.file(name, route["route_id"].item()), columns)

    stretches = table("stretches")
    grid = table("grid", [*FLAGS, "vEgo", "aEgo", "steeringAngleDeg"])
    signals = grid.select(adas_active=_ACTIVE, vego="vEgo", aego="aEgo", steer_deg="steeringAngleDeg")

    def at(time_s: pl.Series) -> pl.DataFrame:
        """The signals at the first grid point from each instant on, and the instant's stretch."""
        own = stretches[np.maximum(np.searchsorted(stretches["start_s"].to_numpy(), time_s.to_numpy(), "right") - 1, 0)]
        points = points_before(own["start_s"].to_numpy(), time_s.to_numpy(), recipe.signals.grid_hz)
        rows = own["first_point"].to_numpy() + points.clip(0, own["points"].to_numpy() - 1)
        return signals[rows].with_columns(own["start_s"], stretch_end_s=own["end_s"])

    def samples(windows: pl.DataFrame) -> pl.DataFrame:
        return windows.with_columns(
            start_time_sec=(pl.col("end_s") - recipe.windows.length_s).round(9),
            end_time_sec="end_s",
            input_window_sec=recipe.windows.length_s,
            current_adas_state=at(windows["end_s"])["adas_active"],
        )

    events, actions, transitions = table("events"), table("actions"), table("transition_windows")
    events = events.hstack(at(events["time_s"])).with_columns(
        event_time_sec="time_s",
        pre_context_sec=(pl.col("time_s") - pl.col("start_s")).round(3),
        post_context_sec=(pl.col("stretch_end_s") - pl.col("time_s")).round(3),
        event_type=pl.col("kind").replace_strict(EVENT_TYPES, return_dtype=pl.String),
        definition_version=pl.lit("or_v1"),
    )
    seconds = actions.hstack(at(actions["time_s"]))
    transitions = samples(transitions.filter(sampling="sampled"))
    transitions = transitions.with_columns(horizon_sec="horizon_s", nearest_event_time="event_s")
    action = samples(table("action_windows"))
    about = _about(route)
    made = {
        layout.ROUTES: about,
        **{file: events.filter(kind=kind) for kind, file in layout.EVENTS.items()},
        layout.ACTION_LABELS: seconds.with_columns(
            timestamp="time_s", action_label="action", action_source_rule="action"
        ),
        layout.ACTION_SAMPLES: action,
        layout.MULTILABEL_SAMPLES: action,
    }
    for task, horizon_s in layout.transition_families(recipe):
        made[layout.samples_file(task, horizon_s)] = transitions.filter(task=task, horizon_s=horizon_s)
    flags = {flag: pl.lit(about[flag].item()) for flag in layout.FLAGS}
    return {file: rows.with_columns(**flags).cast({pl.Boolean: pl.Int8}) for file, rows in made.items()}


def _about(route: pl.DataFrame) -> pl.DataFrame:
    share = pl.col("assisted_share")
    mode = pl.when(share >= 0.7).then(pl.lit("ADAS-dominant")).when(share <= 0.1).then(pl.lit("Human-only"))
    return route.with_columns(
        **{f"has_{name}": pl.col(f"{name}_hz").is_not_null() for name in ("radar", "driver_state", "imu", "planning")},
        has_qcamera="has_road_video",
        has_dcamera="has_cabin_video",
        duration_sec=pl.col("duration_s").round(3),
        n_segments=segments(route["duration_s"].item()),
        op_version="software",
        adas_frac_or=share.round(6),
        n_activations="handovers",
        n_takeovers="takeovers",
        driving_mode=mode.otherwise(pl.lit("Mixed")),
    )
