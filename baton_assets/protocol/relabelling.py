"""How an erratum's corrections change a route's labels."""

from collections.abc import Sequence

import polars as pl

from baton_assets.protocol.correction import Correction
from baton_assets.protocol.events import describe_event
from baton_assets.protocol.stretches import Stretch
from baton_models.schema.recipe import Events
from baton_models.tables import RULES, TABLES

NEAR_S = 0.05
"""A typed time names the event that lies this near it."""


def correct_events(
    route_id: str,
    events: pl.DataFrame,
    stretches: list[Stretch],
    corrections: Sequence[Correction],
    origin_s: float,
    rules: Events,
) -> pl.DataFrame:
    for fix in (fix for fix in corrections if fix.what == "event"):
        for time_s in (time_s - origin_s for time_s in (fix.old_s, fix.new_s) if time_s is not None):
            events = events.remove((pl.col("kind") == fix.label) & ((pl.col("time_s") - time_s).abs() <= NEAR_S))
        if fix.new_s is not None:
            time_s = fix.new_s - origin_s
            holding = [stretch for stretch in stretches if stretch.start_s <= time_s <= stretch.end_s]
            added = [describe_event(route_id, stretch, time_s, str(fix.label), rules) for stretch in holding]
            events = pl.concat([events, pl.DataFrame(added, TABLES["events"].schema, orient="row")]).sort("time_s")
    return events


def correct_actions(actions: pl.DataFrame, corrections: Sequence[Correction], origin_s: float) -> pl.DataFrame:
    """In the multi-label form, the wrong action's rule stops holding and the right one's holds."""
    for fix in (fix for fix in corrections if fix.what == "action"):
        span = (pl.col("time_s") + origin_s).is_between(fix.old_s, fix.new_s)
        actions = actions.with_columns(
            *(
                pl.when(span & ((pl.col("action") == rule) | (rule == fix.label)))
                .then(rule == fix.label)
                .otherwise(f"ml_{rule}")
                .alias(f"ml_{rule}")
                for rule in RULES
            ),
            action=pl.when(span).then(pl.lit(fix.label)).otherwise("action"),
        )
    return actions


def without_overlaps(vehicle: pl.DataFrame, corrections: Sequence[Correction], origin_s: float) -> pl.DataFrame:
    """The spans that another route gives become gaps, so no label or window comes from them."""
    for fix in (fix for fix in corrections if fix.what == "overlap"):
        vehicle = vehicle.filter(~(pl.col("time_s") + origin_s).is_between(fix.old_s, fix.new_s))
    return vehicle
