"""Signs that finished scores were taken from the list of windows, which gives labels away.

Their absence proves nothing: only a model that Baton runs itself can be checked.
"""

import math

import numpy as np
import polars as pl

from baton_models.loader.inputs import route_file
from baton_models.metrics.ranking import auprc
from baton_models.schema.recipe import TOLERANCE_S, Windows
from baton_models.store.folder import VersionFolder
from baton_models.store.labels import label_form
from baton_models.support.files import read_table

SPACING_ALONE_AUPRC = 0.97
USUAL_SHARE, SUSPECT_SHARE = 0.6, 0.9
"""Of events in which the score moves one way from a window to the next: for an honest model, and beyond one."""
MAX_CHANCE = 0.01


def shortcut_signs(folder: VersionFolder, rules: Windows, scored: pl.DataFrame) -> list[str]:
    """A sentence for each sign in the scores of these windows, which are of one task and sampling."""
    if label_form(scored) != "binary" or scored["label"].n_unique() < 2:
        return []
    if scored["sampling"][0] == "sampled":
        return _spacing(scored.sort("end_s"))
    return _ends_of_runs(folder, rules, scored)


def _spacing(scored: pl.DataFrame) -> list[str]:
    """An event's first window has no close neighbour before it, and its last none after it."""
    score = pl.col("score")
    events = scored.filter(label=1).group_by("route_id", "event_s").agg(score).filter(score.list.len() > 1)
    steps = {
        "rises from the first window to the second": score.list.get(1) > score.list.get(0),
        "falls at the last window": score.list.get(-1) < score.list.get(-2),
    }
    signs = []
    for what, holds in steps.items():
        count, total = len(events.filter(holds)), len(events)
        spread = math.sqrt(max(total, 1) * USUAL_SHARE * (1 - USUAL_SHARE))
        if count >= SUSPECT_SHARE * total and _tail((count - USUAL_SHARE * total) / spread) < MAX_CHANCE:
            signs.append(f"In {count} of {total} events the score {what}, as one that uses the windows' spacing does.")
    if (value := auprc(scored["label"].to_numpy(), scored["score"].to_numpy())) >= SPACING_ALONE_AUPRC:
        signs.append(f"An AUPRC of {value:.3f} is what the windows' spacing gives without any signal.")
    return signs


def _ends_of_runs(folder: VersionFolder, rules: Windows, scored: pl.DataFrame) -> list[str]:
    """A run of windows also ends where its recording does. No event follows there, so nothing should stand out."""
    negatives = scored.filter(label=0)
    stretches = pl.concat(
        read_table(route_file(folder, "stretches", route_id)).select(route_id=pl.lit(route_id), stop_s="end_s")
        for route_id in negatives["route_id"].unique()
    )
    left_s = pl.col("stop_s") - pl.col("horizon_s") - pl.col("end_s")
    last = negatives.join(stretches, on="route_id").filter(left_s.is_between(-TOLERANCE_S, rules.step_s, "left"))
    ordered = np.sort(negatives["score"].to_numpy())
    as_high = 1 - np.searchsorted(ordered, last["score"].to_numpy()) / len(ordered)
    # By chance each share is uniform, so the sum of their logarithms has mean -n and variance n.
    if (
        len(last)
        and np.median(as_high) < 0.1
        and _tail((-np.log(as_high) - 1).sum() / len(last) ** 0.5) < MAX_CHANCE**2
    ):
        return [
            f"Where a recording ends and no event follows ({len(last)} places), the score is above "
            f"{1 - np.median(as_high):.0%} of the negatives', as one that sees where a run of windows ends is."
        ]
    return []


def _tail(deviations: float) -> float:
    return math.erfc(deviations / math.sqrt(2)) / 2
