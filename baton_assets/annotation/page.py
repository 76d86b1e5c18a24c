"""The annotator's page. It is given clips and instrument traces, and never sees a label."""

import hashlib
from typing import Any

import numpy as np
import polars as pl

from baton_assets.pages.templates import templates
from baton_models.schema.recipe import Recipe
from baton_models.store.folder import VersionFolder
from baton_models.store.grid import end_rows
from baton_models.support.files import read_table
from baton_models.training.naming import version_caption

UNSURE = "Unsure"
CHOICES = {
    "Stopped": ("Stopped", "The car stands still."),
    "LaneChange": ("Lane change", "It moves, or signals and starts to move, to another lane."),
    "Turning": ("Turning", "It turns at a junction or takes a clear bend."),
    "Braking": ("Braking", "It slows down, or the brake is on."),
    "Accelerating": ("Accelerating", "It gains speed."),
    "CarFollowing": ("Car following", "It keeps pace behind a nearby vehicle."),
    "Cruising": ("Cruising", "It drives on steadily, with none of the above."),
    UNSURE: ("Can't tell", "The clip doesn't show it."),
}
"""In plain words, without the rules' thresholds, and in the rules' order of priority."""
TRACE_HZ = 10
_TRACES = {
    "speed": pl.col("vEgo") * 3.6,
    "steering": pl.col("steeringAngleDeg"),
    "lead": pl.when(pl.col("leadOne_status") == 1).then("leadOne_dRel"),
    "brake": pl.col("brakePressed"),
    "left": pl.col("leftBlinker"),
    "right": pl.col("rightBlinker"),
}


def kit_page(folder: VersionFolder, clips: pl.DataFrame, video: bool) -> str:
    """`clips` has `clip`, `route_id` and `end_s`, in the order in which they are shown."""
    info, traces = folder.info(), dict[str, dict[str, Any]]()
    for (route_id,), own in clips.group_by("route_id"):
        traces |= _traces(folder, route_id, own, info.recipe)
    kit = {
        "id": hashlib.sha256(" ".join([str(video), *clips["clip"]]).encode()).hexdigest()[:8],
        "video": video,
        "length_s": info.recipe.windows.length_s,
        "clips": [{"id": clip, **traces[clip]} for clip in clips["clip"]],
    }
    return (
        templates(__package__).get_template("page.html").render(kit=kit, choices=CHOICES, caption=version_caption(info))
    )


def _traces(folder: VersionFolder, route_id: str, clips: pl.DataFrame, recipe: Recipe) -> dict[str, dict[str, Any]]:
    channels = sorted({name for trace in _TRACES.values() for name in trace.meta.root_names()})
    grid = (
        read_table(folder.file("grid", route_id), channels).select(**_TRACES).cast(pl.Float64).select(pl.all().round(1))
    )
    ends = end_rows(read_table(folder.file("stretches", route_id)), clips["end_s"].to_numpy(), recipe)
    back = np.arange(-recipe.window_points, 0, max(1, recipe.signals.grid_hz // TRACE_HZ))
    return {clip: grid[end + back].to_dict(as_series=False) for clip, end in zip(clips["clip"], ends, strict=True)}
