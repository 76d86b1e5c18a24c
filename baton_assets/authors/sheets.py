"""A version's tables in the authors' columns. WHO and the row ids are added when they are written."""

import numpy as np
import polars as pl

from baton_assets.protocol import authors_layout
from baton_assets.protocol.stretches import FLAGS
from baton_models.schema.recipe import Recipe
from baton_models.store.folder import VersionFolder
from baton_models.store.grid import points_before

EVENT_TYPES = {"handover": "activation", "takeover": "takeover"}
_ACTIVE = pl.any_horizontal(pl.col(FLAGS) == 1).fill_null(False)


def segments() -> pl.Expr:
    return (pl.col("duration_s") / 60).ceil().cast(pl.Int64).clip(1).alias("n_segments")


def own_sheets(version: VersionFolder, recipe: Recipe, routes: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """`routes` are rows of the version's routes. Each sheet keeps their order, and has `route_id`."""
    route_ids = routes["route_id"].to_list()
    files = [str(version.file("stretches", route_id)) for route_id in route_ids]
    stretches = pl.scan_parquet(files, glob=False, hive_partitioning=False, include_file_paths="file").select(
        "start_s",
        "points",
        stretch_end_s="end_s",
        route_id=pl.col("file").replace(files, route_ids),
        first_point=pl.col("points").cum_sum() - pl.col("points"),
        # An instant before a route's first stretch belongs to that one.
        from_s=pl.when(pl.col("file").is_first_distinct()).then(-np.inf).otherwise("start_s"),
    )
    stretches_in_time = stretches.sort("from_s").collect()
    grid = version.scan("grid", route_ids)
    signals = grid.select(adas_active=_ACTIVE, vego="vEgo", aego="aEgo", steer_deg="steeringAngleDeg").collect()

    def table(name: str) -> pl.DataFrame:
        return version.scan(name, route_ids).collect()

    def at(rows: pl.DataFrame, time: str) -> pl.DataFrame:
        """The signals at the first grid point from each instant on, and the instant's stretch."""
        asked = rows.select("route_id", time).with_row_index().sort(time)
        own = asked.join_asof(
            stretches_in_time, left_on=time, right_on="from_s", by="route_id", check_sortedness=False
        ).sort("index")
        points = points_before(own["start_s"].to_numpy(), own[time].to_numpy(), recipe.signals.grid_hz)
        found = signals[own["first_point"].to_numpy() + points.clip(0, own["points"].to_numpy() - 1)]
        return found.hstack(own.select("start_s", "stretch_end_s"))

    def samples(windows: pl.DataFrame) -> pl.DataFrame:
        return windows.with_columns(
            start_time_sec=(pl.col("end_s") - recipe.windows.length_s).round(9),
            end_time_sec="end_s",
            input_window_sec=recipe.windows.length_s,
            current_adas_state=at(windows, "end_s")["adas_active"],
        )

    events, actions, transitions = table("events"), table("actions"), table("transition_windows")
    events = events.hstack(at(events, "time_s")).with_columns(
        event_time_sec="time_s",
        pre_context_sec=(pl.col("time_s") - pl.col("start_s")).round(3),
        post_context_sec=(pl.col("stretch_end_s") - pl.col("time_s")).round(3),
        event_type=pl.col("kind").replace_strict(EVENT_TYPES, return_dtype=pl.String),
        definition_version=pl.lit("or_v1"),
    )
    seconds = actions.hstack(at(actions, "time_s"))
    transitions = samples(transitions.filter(sampling="sampled"))
    transitions = transitions.with_columns(horizon_sec="horizon_s", nearest_event_time="event_s")
    action = samples(table("action_windows"))
    about = _about(routes)
    flags = about.select("route_id", *authors_layout.FLAGS)
    action, transitions = (rows.join(flags, "route_id", maintain_order="left") for rows in (action, transitions))
    made = {
        authors_layout.ROUTES: about,
        **{file: events.filter(kind=kind) for kind, file in authors_layout.EVENTS.items()},
        authors_layout.ACTION_LABELS: seconds.with_columns(
            timestamp="time_s", action_label="action", action_source_rule="action"
        ),
        authors_layout.ACTION_SAMPLES: action,
        authors_layout.MULTILABEL_SAMPLES: action,
    }
    for task, horizon_s in authors_layout.transition_families(recipe):
        made[authors_layout.samples_file(task, horizon_s)] = transitions.filter(task=task, horizon_s=horizon_s)
    return {file: rows.cast({pl.Boolean: pl.Int8}) for file, rows in made.items()}


def _about(routes: pl.DataFrame) -> pl.DataFrame:
    share = pl.col("assisted_share")
    mode = pl.when(share >= 0.7).then(pl.lit("ADAS-dominant")).when(share <= 0.1).then(pl.lit("Human-only"))
    return routes.with_columns(
        **{f"has_{name}": pl.col(f"{name}_hz").is_not_null() for name in ("radar", "driver_state", "imu", "planning")},
        has_qcamera="has_road_video",
        has_dcamera="has_cabin_video",
        duration_sec=pl.col("duration_s").round(3),
        n_segments=segments(),
        op_version="software",
        adas_frac_or=share.round(6),
        n_activations="handovers",
        n_takeovers="takeovers",
        driving_mode=mode.otherwise(pl.lit("Mixed")),
    )
