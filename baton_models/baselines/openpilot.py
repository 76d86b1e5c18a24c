"""openpilot's own forecast of a disengagement within 4 s, at its highest in the window. Nothing is fitted."""

import numpy as np
import polars as pl

from baton_models.examples import Examples
from baton_models.files import read_table
from baton_models.inputs import by_route, route_file
from baton_models.recipe import TOLERANCE_S
from baton_models.registry import Fitted, Model

CAUSES = ("brake_prob", "gas_prob", "steer_prob")


def predict(fitted: Fitted, examples: Examples) -> np.ndarray:
    """A window without a forecast raises no alarm, so it ranks last."""
    scores, length_s = np.zeros(len(examples)), examples.bench.info.recipe.windows.length_s
    none_occurs = pl.fold(pl.lit(1.0), lambda a, b: a * b, [1 - pl.col(name).fill_null(0) for name in CAUSES])
    for route_id, places, end_s in by_route(examples.windows):
        rows = read_table(route_file(examples.bench.folder, "forecast", route_id)).sort("time_s")
        combined = 1 - rows.select(none_occurs).to_series().to_numpy()
        starts, stops = (
            np.searchsorted(rows["time_s"].to_numpy(), at - TOLERANCE_S) for at in (end_s - length_s, end_s)
        )
        scores[places] = [combined[start:stop].max(initial=0) for start, stop in zip(starts, stops, strict=True)]
    return scores


MODEL = Model(
    lambda _: Fitted({}),
    predict,
    ("takeover", "anticipation"),
    needs=lambda _: ("forecast",),
    seeded=False,
    learns=False,
)
