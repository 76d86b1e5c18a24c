"""From windows and their predictions to the metrics of their task."""

from dataclasses import replace

import polars as pl

from baton_models.metrics.actions import action_measures, multilabel_measures
from baton_models.metrics.bootstrap import DRAWS, TAIL, Measure, Measures, expanded_tail, weighted, weightings
from baton_models.metrics.ranking import rank
from baton_models.metrics.transitions import transition_measures
from baton_models.store.labels import SCORE_COLUMNS, label_array, label_form


def measure(scored: pl.DataFrame, val: pl.DataFrame | None = None, draws: int = DRAWS) -> Measures:
    """Measure windows that carry `contributor_id` and their score columns; `val`, alike, fixes the thresholds.

    The draws depend on the contributors alone, so two models measured on the same windows are paired.
    """
    form, contributors = label_form(scored), scored["contributor_id"].n_unique()
    weights, tail = weightings(contributors, draws), _tail(scored)
    scored = _numbered(scored)
    if form == "binary":
        measures = transition_measures(scored, None if val is None else _numbered(val), weights)
    else:
        scores = scored.select(SCORE_COLUMNS[form]).to_numpy()
        of_form = action_measures if form == "action" else multilabel_measures
        measures = of_form(label_array(scored), scores, scored["contributor"].to_numpy(), weights)
    measures = {name: replace(one, tail=tail) for name, one in measures.items()}
    return measures | {"windows": Measure(len(scored)), "contributors": Measure(contributors)}


def measure_headline(scored: pl.DataFrame, draws: int = DRAWS) -> Measures:
    """Only the metric that ranks the models, which for a transition takes a fraction of the time."""
    if label_form(scored) != "binary":
        return dict([next(iter(measure(scored, draws=draws).items()))])
    labels, scores, contributor = (column.to_numpy() for column in _numbered(scored)["label", "score", "contributor"])
    weights = weightings(scored["contributor_id"].n_unique(), draws)
    found = weighted(rank(labels, scores, contributor, weights).auprc, "windows of one class only")
    return {"auprc": replace(found, tail=_tail(scored))}


def _tail(scored: pl.DataFrame) -> float:
    """One split keeps the protocol's plain percentiles. In folds, a contributor's size is their positive windows."""
    if "fold" not in scored:
        return TAIL
    counted = scored.filter(label=1) if label_form(scored) == "binary" else scored
    return expanded_tail(counted["contributor_id"].unique_counts().to_numpy().astype(float))


def _numbered(scored: pl.DataFrame) -> pl.DataFrame:
    if "fold" in scored:
        # A route can be in the val part of two folds, and then its events count twice, not as one.
        scored = scored.with_columns(route_id=pl.concat_str("route_id", "fold", separator=" "))
    else:
        scored = scored.with_columns(fold=pl.lit(0, pl.Int64))
    return scored.with_columns(
        pl.col(SCORE_COLUMNS[label_form(scored)]).cast(pl.Float64),
        contributor=pl.col("contributor_id").rank("dense").cast(pl.Int64) - 1,
    )
