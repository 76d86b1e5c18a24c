"""Scoring anyone's predictions. They are checked against the windows first, and every fault is named."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import polars as pl

from baton_models.metrics.bootstrap import Measures, summarise
from baton_models.metrics.measure import measure
from baton_models.store.folder import VersionInfo
from baton_models.store.labels import SCORE_COLUMNS, label_form, require_columns
from baton_models.support.errors import BatonError, UsageError

NAMED = 5
"""How many ids a message names for each kind of fault."""
_OWN = ("window_id", "label", "fold")


class PredictionError(BatonError, ValueError):
    """The predictions don't fit the windows."""


@dataclass(repr=False, eq=False)
class Scores(dict[str, float | None]):
    """Each metric's value by its name; None where it is undefined."""

    table: pl.DataFrame
    """metric, value, low, high, reason: with the 95% interval, and why a value or an interval is null."""
    about: dict[str, Any]
    """The version, revision and windows that were scored."""
    scored: pl.DataFrame
    """The windows of the part that was scored, with their scores."""

    def __post_init__(self) -> None:
        self.update(self.table.select("metric", "value").rows())

    def __str__(self) -> str:
        heading = ", ".join(f"{name} {value}" for name, value in self.about.items())
        with pl.Config(tbl_rows=-1, fmt_str_lengths=100, float_precision=4, tbl_hide_dataframe_shape=True):
            return f"{heading}\n{self.table}"


def evaluate(
    info: VersionInfo, routes: pl.DataFrame, windows: pl.DataFrame, scores: npt.ArrayLike | pl.DataFrame
) -> Scores:
    require_columns(windows, "window_id", "route_id", "task", "label")
    if label_form(windows) == "binary":
        require_columns(windows, "horizon_s", "sampling", "end_s", "event_s", "subtype")
        if len(odd := windows["label"].filter(~windows["label"].cast(pl.Float64).is_in([0.0, 1.0]).fill_null(False))):
            raise UsageError(f"a transition's label is 0 or 1, and the windows hold {odd[0]}")
    about = {"version": info.name, "revision": info.revision, "simulated": info.simulated} | _one_kind(windows)
    if unknown := set(windows["route_id"].unique()) - set(routes["route_id"]):
        raise UsageError(f"{info.name} has no route {min(unknown)}: the windows come from another benchmark")
    parts = windows["part"].unique().to_list() if "part" in windows else []
    if "train" in parts and len(parts) > 1:
        raise UsageError(
            "the windows hold the train part beside another, and only test would be scored. Give val and test alone; "
            "for out-of-fold scores of every window, take the windows with folds=K, or with part=None and scheme=None"
        )
    predictions = _from_pandas(windows, scores) if hasattr(scores, "reset_index") else scores
    if not isinstance(predictions, pl.DataFrame):
        predictions = as_predictions(windows, predictions).hstack(windows.select(pl.col("^fold$")))
    scored = attach(windows, predictions).drop("contributor_id", strict=False)
    scored = scored.join(routes.select("route_id", "contributor_id"), on="route_id")
    part = "test" if "test" in parts else "val" if "val" in parts else next(iter(parts), None)
    table = summarise([measure_part(scored, part)]).drop("std")
    about |= {"part": part} | ({"folds": windows["fold"].n_unique()} if "fold" in windows else {})
    return Scores(table, about, scored.filter(part=part) if part else scored)


def _from_pandas(windows: pl.DataFrame, scores: Any) -> npt.ArrayLike | pl.DataFrame:
    """Rows go by `window_id`, as a column or as the index, and columns by their names, wherever those are given."""
    columns = list(SCORE_COLUMNS[label_form(windows)])
    if "window_id" in scores.index.names:
        name = "label" if label_form(windows) == "action" else columns[0]
        scores = (scores.to_frame(name) if scores.ndim == 1 else scores).reset_index(allow_duplicates=True)
    names = set(getattr(scores, "columns", ()))
    if "window_id" in names:
        return pl.DataFrame({str(name): values.tolist() for name, values in scores.items()}, strict=False)
    return scores[columns] if names >= set(columns) else scores


def measure_part(scored: pl.DataFrame, part: str | None) -> Measures:
    """The measures of one part, at thresholds fixed on the val rows if there are any."""
    if part is None:
        return measure(scored)
    val = scored.filter(part="val")
    return measure(scored.filter(part=part), val if len(val) else None)


def as_predictions(windows: pl.DataFrame, scores: npt.ArrayLike) -> pl.DataFrame:
    """An array in the windows' order as a table of `window_id` and score columns."""
    columns, values = SCORE_COLUMNS[label_form(windows)], np.asarray(scores)
    if label_form(windows) == "action" and values.shape == (len(windows),):
        return windows.select("window_id", label=pl.Series(_action_names(values)))
    shapes = [(len(windows), len(columns)), *([(len(windows),)] if len(columns) == 1 else [])]
    if values.shape not in shapes or values.dtype.kind not in "biuf":
        raise PredictionError(f"expected numbers of shape {shapes[-1]}, not {values.dtype} of shape {values.shape}")
    frame = pl.DataFrame(values.reshape(shapes[0]).astype(float), schema=list(columns), orient="row")
    return frame.insert_column(0, windows["window_id"])


def attach(windows: pl.DataFrame, predictions: pl.DataFrame) -> pl.DataFrame:
    """The windows with their scores. Each needs exactly one row of finite numbers, and no other row may be there."""
    columns = SCORE_COLUMNS[label_form(windows)]
    if label_form(windows) == "action" and "label" in predictions and columns[0] not in predictions:
        _refuse_own_labels(windows, predictions)
        predictions = _one_hot(predictions)
    if lacking := [name for name in ("window_id", *columns) if name not in predictions]:
        raise PredictionError(f"no column {', '.join(lacking)} among {', '.join(predictions.columns)}")
    key = pl.col("window_id").cast(pl.String)
    if "fold" in windows and "fold" in predictions:
        key = pl.format("{} in fold {}", key, pl.col("fold").cast(pl.Int64, strict=False))
    given = predictions.select(key.alias("_key"), pl.col(columns).cast(pl.Float64, strict=False))
    windows = windows.with_columns(_key=key)
    ids, wanted = given["_key"].fill_null("(empty)"), windows["_key"]
    if wanted.is_duplicated().any():
        raise PredictionError("a window is in the val part of one fold and the test part of another: add a column fold")
    unreadable = given.select(~pl.all_horizontal(pl.col(columns).is_finite().fill_null(False))).to_series()
    what = "with no action's name or finite scores" if label_form(windows) == "action" else "not a finite number"
    faults = {
        "missing": wanted.filter(~wanted.is_in(ids.implode())),
        "extra": ids.filter(~ids.is_in(wanted.implode())),
        "repeated": ids.filter(ids.is_duplicated()),
        what: ids.filter(unreadable),
    }
    if found := [_named(kind, at_fault) for kind, at_fault in faults.items() if len(at_fault)]:
        raise PredictionError("the predictions don't fit the windows:\n" + "\n".join(found))
    return windows.drop(columns, strict=False).join(given, on="_key", maintain_order="left").drop("_key")


def _refuse_own_labels(windows: pl.DataFrame, predictions: pl.DataFrame) -> None:
    """Windows that were saved with a column of predictions still have their true `label`, which would score 1."""
    if "window_id" in predictions and (others := [name for name in predictions.columns if name not in _OWN]):
        given = predictions.select(pl.col("window_id").cast(pl.String), given=pl.col("label").cast(pl.String))
        both = windows.join(given, on="window_id")
        if len(both) and (both["given"] == both["label"]).all():
            raise PredictionError(
                f"ambiguous: `label` holds the true actions, beside {', '.join(others[-3:])}. "
                "Keep window_id and the predicted actions alone, and name that column `label`"
            )


def _one_kind(windows: pl.DataFrame) -> dict[str, Any]:
    kinds = windows.select(name for name in ("task", "horizon_s", "sampling") if name in windows).unique()
    if len(kinds) > 1:
        raise UsageError("the windows mix tasks, horizons or samplings: score each apart")
    if windows.select("window_id", "^fold$").is_duplicated().any():
        raise UsageError("a window is given twice, and would count twice")
    return kinds.row(0, named=True) if len(kinds) else {}


def _action_names(values: np.ndarray) -> list[str]:
    """Predicted actions come as names, or as the places that `dataset` uses."""
    names = dict(enumerate(SCORE_COLUMNS["action"]))
    return [str(names.get(value, value)) for value in values.tolist()]


def _one_hot(predictions: pl.DataFrame) -> pl.DataFrame:
    label, actions = pl.col("label").cast(pl.String).str.to_lowercase(), SCORE_COLUMNS["action"]
    known = label.is_in([action.lower() for action in actions])
    return predictions.with_columns(pl.when(known).then(label == action.lower()).alias(action) for action in actions)


def _named(kind: str, ids: pl.Series) -> str:
    ids = ids.unique(maintain_order=True)
    more = f" and {len(ids) - NAMED:,} more" if len(ids) > NAMED else ""
    return f"  {len(ids):,} {kind}: {', '.join(ids.head(NAMED).str.head(80))}{more}"
