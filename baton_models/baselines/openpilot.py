"""openpilot's own forecast of a disengagement within 4 s, at its highest in the window. Nothing is fitted."""

import numpy as np

from baton_models.loader.inputs import by_route, route_file
from baton_models.schema.recipe import TOLERANCE_S
from baton_models.support.files import read_table
from baton_models.training.examples import Examples
from baton_models.training.registry import Fitted, Model

CAUSES = ("brake_prob", "gas_prob", "steer_prob")


def predict(fitted: Fitted, examples: Examples) -> np.ndarray:
    """NaN for a window without a forecast. A row that lacks one of the causes is no forecast."""
    scores, length_s = np.empty(len(examples)), examples.bench.info.recipe.windows.length_s
    for route_id, places, end_s in by_route(examples.windows):
        rows = read_table(route_file(examples.bench.folder, "forecast", route_id)).sort("time_s")
        combined = 1 - (1 - rows.select(CAUSES).to_numpy().astype(float)).prod(axis=1)
        starts, stops = (
            np.searchsorted(rows["time_s"].to_numpy(), at - TOLERANCE_S) for at in (end_s - length_s, end_s)
        )
        scores[places] = [np.fmax.reduce(combined[a:b], initial=np.nan) for a, b in zip(starts, stops, strict=True)]
    return scores


MODEL = Model(
    lambda _: Fitted({}),
    predict,
    ("takeover", "anticipation"),
    needs=lambda _: ("forecast",),
    seeded=False,
    learns=False,
    abstains=True,
)
