"""The driving action of each second."""

import numpy as np
import polars as pl

from baton_assets.protocol.resampling import Streams, resample
from baton_assets.protocol.stretches import steps
from baton_models.schema.channels import group
from baton_models.schema.recipe import Actions, Recipe, Signals
from baton_models.tables import TABLES

SENSITIVITY_CHANGES = (-0.3, -0.2, 0.2, 0.3)


def rule_inputs(streams: Streams, stretches: pl.DataFrame, signals: Signals) -> pl.DataFrame:
    """The rule-defining channels at t0 + k + 0.5. A second whose speed is unknown has no action, and no row."""
    spans = stretches.select("start_s", "end_s").iter_rows()
    at = np.concatenate([np.empty(0), *(steps(start + 0.5, 1, end) for start, end in spans)])
    needed = {"time_s", *group("rule")}
    narrow = {name: rows[[column for column in rows.columns if column in needed]] for name, rows in streams.items()}
    used = {name: rows for name, rows in narrow.items() if rows.width > 1}
    return resample(used, at, signals).with_columns(time_s=at).drop_nulls("vEgo")


def _rules(limits: Actions) -> dict[str, pl.Expr]:
    """In order of priority. A rule whose channel is null does not hold."""
    # Compared in the channels' own precision, so a value that was written as a threshold equals it.
    limit = {name: pl.lit(value, pl.Float32) for name, value in limits}
    accel, angle = pl.col("aEgo"), pl.col("steeringAngleDeg").abs()
    blinker = (pl.col("leftBlinker") == 1) | (pl.col("rightBlinker") == 1)
    lead = (pl.col("leadOne_status") == 1) & (pl.col("leadOne_dRel") < limit["following_distance"])
    rules = {
        "Stopped": pl.col("vEgo") < limit["stopped_speed"],
        "LaneChange": (pl.col("laneChangeState") != 0) | (blinker & (angle > limit["lane_change_angle"])),
        "Turning": angle > limit["turning_angle"],
        "Braking": (accel < limit["braking_accel"]) | (pl.col("brakePressed") == 1),
        "Accelerating": accel > limit["accelerating_accel"],
        "CarFollowing": lead & (accel.abs() < limit["following_accel"]),
    }
    return {name: rule.fill_null(False) for name, rule in rules.items()}


def _action(limits: Actions) -> pl.Expr:
    return pl.coalesce(*(pl.when(rule).then(pl.lit(name)) for name, rule in _rules(limits).items()), pl.lit("Cruising"))


def label_actions(route_id: str, inputs: pl.DataFrame, recipe: Recipe) -> pl.DataFrame:
    holds = {f"ml_{name}": rule for name, rule in _rules(recipe.actions).items()}
    labelled = inputs.with_columns(route_id=pl.lit(route_id), action=_action(recipe.actions), **holds)
    return TABLES["actions"].conform(labelled)


def threshold_sensitivity(inputs: pl.DataFrame, limits: Actions) -> pl.DataFrame:
    """The share of seconds whose label changes when each threshold moves."""
    labels = inputs.select(_action(limits)).to_series()
    rows = []
    for name, value in limits:
        for change in SENSITIVITY_CHANGES:
            moved = inputs.select(_action(limits.model_copy(update={name: value * (1 + change)}))).to_series()
            rows.append((name, value, change, (moved != labels).mean()))
    return pl.DataFrame(rows, schema=["threshold", "value", "change", "share"], orient="row")
