"""The leakage probes: can one statistic, or one small tree, read the label off the allowed inputs?"""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baton_assets.protocol.audit.coverage import unjudged
from baton_assets.protocol.audit.validation import Evidence, below, present
from baton_models.loader.statistics import statistic_names
from baton_models.schema.catalogue import catalogue_of
from baton_models.schema.recipe import Audit, Recipe

MAX_WINDOWS = 4000
"""Per task and horizon. A seeded draw of this many settles an AUROC near the limit to about 0.005."""

Values = NDArray[np.float32]
Labels = NDArray[np.bool_]


def probes(windows: pl.DataFrame, values: Values, events: Mapping[str, int], recipe: Recipe) -> list[Evidence]:
    """`windows` are sampled ones, with their contributor_id and their `row` of `values`: all channels' statistics."""
    catalogue, rules = catalogue_of(recipe), recipe.audit
    names, single, trees = np.array(statistic_names(catalogue.names)), [], []
    # Null sorts below every value, so that a statistic which exists for one label only gives that label away.
    values = np.nan_to_num(values, nan=-1e30)
    for (task, horizon), rows in sorted(windows.partition_by("task", "horizon_s", as_dict=True).items()):
        if len(rows) > MAX_WINDOWS:
            rows = rows[np.sort(np.random.PCG64(0).random_raw(len(rows)).argsort()[:MAX_WINDOWS])]
        labels = (rows["label"] == 1).to_numpy()
        if events.get(task, 0) < rules.min_events or labels.all() or not labels.any():
            continue
        allowed = np.isin(names, statistic_names(catalogue.inputs(task)))
        drawn = values[rows["row"].to_numpy()]
        areas = _aurocs(drawn[:, allowed], labels)
        single.append((task, horizon, str(names[allowed][areas.argmax()]), round(float(areas.max()), 4)))
        held_out = _every_other_contributor(rows)
        if all(0 < labels[side].sum() < side.sum() for side in (held_out, ~held_out)):
            scores = [_tree_auprc(drawn[:, part], labels, held_out, rules.tree_depth) for part in (allowed, ~allowed)]
            trees.append((task, horizon, round(float(labels[held_out].mean()), 4), *scores))

    by_feature = pl.DataFrame(single, schema=["task", "horizon_s", "statistic", "auroc"], orient="row")
    by_tree = pl.DataFrame(trees, schema=["task", "horizon_s", "base_rate", "auprc", "auprc_withheld"], orient="row")
    return [
        _judged("probe_single_feature", by_feature, "auroc", rules.max_feature_auroc, events, rules),
        _judged("probe_reconstruction", by_tree, "auprc", rules.max_tree_auprc, events, rules),
    ]


def _judged(
    check: str, table: pl.DataFrame, score: str, limit: float, events: Mapping[str, int], rules: Audit
) -> Evidence:
    if table.is_empty():
        return Evidence(
            check, table, [], f"it needs {rules.min_events} events, and windows of both labels", judged=False
        )
    worst = table.sort(score, maintain_order=True).row(-1, named=True)
    summary = f"the highest {score.upper()} is {worst[score]:.3f} (limit {limit:g}): {worst['task']}"
    summary += f" at {worst['horizon_s']:g} s"
    if "statistic" in worst:
        summary += f", by {worst['statistic']}"
    else:
        summary += f", where the withheld channels reach {worst['auprc_withheld']:.3f}"
    return Evidence(check, table, [present(score), below(score, limit)], summary + unjudged(events, rules), shown=True)


def _aurocs(values: Values, labels: Labels) -> NDArray[np.float64]:
    """Of each column, in whichever direction is better. A tie counts half."""
    positives, negatives = (np.sort(values[side].T.copy(), axis=1) for side in (labels, ~labels))
    wins = [
        sum(np.searchsorted(negative, positive, side).sum() for side in ("left", "right"))
        for positive, negative in zip(positives, negatives, strict=True)
    ]
    areas = np.array(wins) / (2 * positives.shape[1] * negatives.shape[1])
    return np.maximum(areas, 1 - areas)


def _every_other_contributor(windows: pl.DataFrame) -> Labels:
    """Half of the contributors, with about half of the positives."""
    positives = windows.group_by("contributor_id").agg(pl.col("label").cast(pl.Int64).sum())
    ranked = positives.sort("label", "contributor_id", descending=True)["contributor_id"]
    return windows["contributor_id"].is_in(ranked[1::2].to_list()).to_numpy()


def _tree_auprc(values: Values, labels: Labels, held_out: Labels, depth: int) -> float:
    import xgboost
    from sklearn.metrics import average_precision_score

    # One round of squared error at rate 1 is a plain regression tree, and far quicker to grow than scikit-learn's.
    settings = {"max_depth": depth, "eta": 1, "lambda": 0, "max_bin": 64, "nthread": 1}
    tree = xgboost.train(settings, xgboost.DMatrix(values[~held_out], labels[~held_out], nthread=1), 1)
    return round(float(average_precision_score(labels[held_out], tree.inplace_predict(values[held_out]))), 4)
