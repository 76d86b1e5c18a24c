"""The pretrained model against its rivals, cell by cell, on identical rows and by paired draws of contributors."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from baton_models.metrics.bootstrap import Measures, paired, share, weighted, weightings
from baton_models.metrics.ranking import rank
from baton_models.transfer.hazards import nll, risk
from baton_models.transfer.plan import CELLS, EVENTS
from baton_models.transfer.rows import at_risk

RIVALS = ("scratch", "heuristic")


def cell_predictions(test: pl.DataFrame, hazards: Mapping[str, np.ndarray], mode: str, event: str) -> pl.DataFrame:
    """A cell's rows, with each model's risk under its name and its loss under NAME_nll."""
    rows = at_risk(test.with_row_index("place"), mode, event)
    own = {name: values[rows["place"].to_numpy(), EVENTS.index(event)] for name, values in hazards.items()}
    return rows.select(
        *("route_id", "contributor_id", "time_s", "speed", "label"),
        *(pl.Series(name, risk(values)) for name, values in own.items()),
        *(pl.Series(f"{name}_nll", nll(values, rows["wait"].to_numpy())) for name, values in own.items()),
    )


def compare_cells(test: pl.DataFrame, hazards: Mapping[str, np.ndarray]) -> pl.DataFrame:
    """mode, event, rival, metric, pretrained, other, gain, low, high, reason. A positive gain favours pretraining."""
    tables = []
    for mode, event in CELLS:
        cell = cell_predictions(test, hazards, mode, event)
        measures = {name: _measure(cell, name) for name in hazards}
        for rival in RIVALS:
            table = paired([measures["pretrained"]], [measures[rival]])
            # Log likelihoods were compared, so that more is better. They are shown as losses.
            sign = pl.when(pl.col("metric") == "hazard_nll").then(-1).otherwise(1)
            names = [pl.lit(mode).alias("mode"), pl.lit(event).alias("event"), pl.lit(rival).alias("rival")]
            values = [(sign * pl.col("a")).alias("pretrained"), (sign * pl.col("b")).alias("other")]
            gain = pl.col("difference").alias("gain")
            tables.append(table.select(*names, "metric", *values, gain, "low", "high", "reason"))
    return pl.concat(tables)


def _measure(cell: pl.DataFrame, model: str) -> Measures:
    contributor = cell["contributor_id"].rank("dense").cast(pl.Int64).to_numpy() - 1
    weights = weightings(cell["contributor_id"].n_unique())
    ranking = rank(cell["label"].to_numpy(), cell[model].to_numpy(), contributor, weights)
    loss, rows = (np.bincount(contributor, one, len(weights)) @ weights for one in (cell[f"{model}_nll"], None))
    return {
        "pr_auc": weighted(ranking.auprc, "no positive row, or no negative one"),
        "hazard_nll": weighted(-share(loss, rows), "no row"),
    }
