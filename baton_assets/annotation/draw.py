"""Choosing a kit's clips, and naming them so that nothing tells their label."""

from itertools import islice

import numpy as np
import polars as pl

from baton_assets.protocol.balanced_draw import class_queues, in_turns
from baton_assets.release.boxes import clip_id
from baton_models.tables import ACTIONS

CLIP_ID = r"k[0-9a-f]{16}"


def draw_clips(windows: pl.DataFrame, count: int, seed: int, length_s: float) -> pl.DataFrame:
    """Up to `count` action windows that don't overlap, each with its `clip`, in a shuffled order.

    The classes take turns, so they get equal shares; one that runs out leaves its turns to the others.
    """
    random = np.random.default_rng(seed)
    shuffled = windows.sort("window_id")[random.permutation(len(windows))]
    # The rarest goes first, before a commoner neighbour's window covers its few.
    labels = sorted(ACTIONS, key=lambda label: (windows["label"] == label).sum())
    rows = list(islice(in_turns(class_queues(shuffled, labels, length_s)), count))
    drawn = shuffled[random.permutation(np.array(rows, int))]
    return drawn.with_columns(clip=pl.Series(map(clip_id, drawn["window_id"]), dtype=pl.String))
