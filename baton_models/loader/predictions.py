"""A file of anyone's predictions, CSV or Parquet, matched with the windows that it is scored on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from baton_models.loader.benchmark import Benchmark
from baton_models.metrics.evaluation import PredictionError, attach
from baton_models.store.labels import SCORE_COLUMNS, Form, label_form
from baton_models.support.errors import UsageError
from baton_models.support.sheets import column_key, numbers, read_sheet
from baton_models.tables import SAMPLINGS

_NAMES_AN_ACTION = ("label", "action", "score")


def read_predictions(path: Path, form: Form) -> pl.DataFrame:
    """`window_id` and the form's score columns. For actions, one column of names will do, and becomes `label`."""
    scores = SCORE_COLUMNS[form]
    # The other columns show whether `label` is a prediction, or was saved with the windows.
    table = _read(path, ("fold", *scores, *(_NAMES_AN_ACTION if form == "action" else ())), others=form == "action")
    keys = ["window_id", *(["fold"] if "fold" in table else [])]
    if form == "action" and not set(scores) & set(table.columns):
        named = [name for name in _NAMES_AN_ACTION if name in table]
        if len(named) != 1:
            raise PredictionError(
                f"{path}: give either one column `label` of predicted actions, or {', '.join(scores)}"
            )
        return table.rename({named[0]: "label"}) if named[0] == "label" else table.select(*keys, label=named[0])
    if lacking := [name for name in scores if name not in table]:
        raise PredictionError(f"{path}: no column {', '.join(lacking)}")
    return table.select(*keys, *(_numbers(table[name], path) for name in scores))


def read_window_ids(path: Path) -> pl.Series:
    return _read(path, ())["window_id"]


def scored_file(
    bench: Benchmark,
    choice: dict[str, Any],
    path: Path,
    routes: Sequence[str] = (),
    subset: bool = False,
    mixed: bool = False,
) -> pl.DataFrame:
    """The test windows with the file's scores, and the val windows too if the file has any.

    `choice` names the windows as `Benchmark.windows` does. Every test window needs a row, unless the caller states a
    subset: some `routes`, or with `subset` whichever windows the file has. A `mixed` file may also hold other tasks.
    """
    test, val = (bench.windows(part=part, **choice) for part in ("test", "val"))
    predictions = read_predictions(path, label_form(test))
    keys = ["window_id", "fold"] if "fold" in test and "fold" in predictions else ["window_id"]
    if len(keys) > 1:
        predictions = predictions.with_columns(
            pl.col("fold").cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)
        )
    elif "fold" in test:
        val = val.clear()
    if mixed:
        predictions = predictions.join(bench.windows(part=None, **choice), on="window_id", how="semi")
    predictions = _without_other_sampling(bench, choice, predictions, pl.concat([test, val]))
    if routes:
        of_test = bench.folder.splits().filter(scheme=choice["scheme"], part="test")["route_id"]
        if strangers := sorted(set(routes) - set(test["route_id"] if "fold" in test else of_test)):
            raise UsageError(f"not a test route of {bench.info.name} under {choice['scheme']}: {', '.join(strangers)}")
        others = test.filter(~pl.col("route_id").is_in(list(routes)))
        test, predictions = (frame.join(others, on=keys, how="anti") for frame in (test, predictions))
    windows = pl.concat([test, val]) if len(val.join(predictions, on=keys, how="semi")) else test
    windows = windows.join(predictions, on=keys, how="semi", maintain_order="left") if subset else windows
    try:
        scored = attach(windows, predictions)
    except PredictionError as error:
        raise PredictionError(f"{path}: {error}\n{_advice(bench, choice, predictions, windows)}".rstrip()) from None
    if len(test) and "test" not in scored["part"]:
        raise PredictionError(f"{path}: no row is for a test window")
    return scored


def _without_other_sampling(
    bench: Benchmark, choice: dict[str, Any], predictions: pl.DataFrame, windows: pl.DataFrame
) -> pl.DataFrame:
    """One file may hold the windows of both samplings."""
    wanted = predictions["window_id"].is_in(windows["window_id"].implode())
    if wanted.all() or not wanted.any() or choice["task"] == "action":
        return predictions
    other: dict[str, Any] = choice | {"sampling": next(name for name in SAMPLINGS if name != choice["sampling"])}
    return predictions.join(bench.windows(part=None, **other), on="window_id", how="anti", maintain_order="left")


def _advice(bench: Benchmark, choice: dict[str, Any], predictions: pl.DataFrame, windows: pl.DataFrame) -> str:
    """The likely cause of missing or extra rows."""
    extra = predictions["window_id"].filter(~predictions["window_id"].is_in(windows["window_id"].implode()))
    if extra.is_empty():
        missing = ~windows["window_id"].is_in(predictions["window_id"].implode())
        return "To score only the windows that the file has, say --subset." if missing.any() else ""
    if extra.is_in(bench.windows(part="train", **choice)["window_id"].implode()).any():
        return (
            f"The file holds windows of the train part under {choice['scheme']}; only val and test are scored. "
            "For out-of-fold scores, say --folds."
        )
    for sampling in SAMPLINGS:
        other: dict[str, Any] = choice | {"sampling": sampling}
        if other != choice and extra.is_in(bench.windows(part=None, **other)["window_id"].implode()).any():
            return f"The file holds windows of the {sampling} sampling, and --sampling is {choice['sampling']}."
    mostly = len(extra) > len(predictions) / 2
    return "Check that --task, --horizon and --scheme are those that the predictions were made for." if mostly else ""


def _read(path: Path, optional: Sequence[str], others: bool = False) -> pl.DataFrame:
    if not path.is_file():
        raise UsageError(f"{path}: no such file")
    with path.open("rb") as file:
        is_parquet = file.read(4) == b"PAR1"
    if is_parquet:
        return _read_parquet(path, ("window_id", *optional))
    return read_sheet(path, ["window_id"], optional, others=others)


def _read_parquet(path: Path, names: Sequence[str]) -> pl.DataFrame:
    try:
        columns = pl.scan_parquet(path, glob=False).collect_schema().names()
        found = {column: name for name in names for column in columns if column_key(column) == column_key(name)}
        if "window_id" not in found.values():
            raise PredictionError(f"{path}: no column window_id")
        table = pl.read_parquet(path, glob=False).rename(found)
        if nested := [name for name in found.values() if table.schema[name].is_nested()]:
            raise PredictionError(f"{path}: the column {nested[0]} holds lists, not one value a row")
        return table.cast({"window_id": pl.String})
    except pl.exceptions.PolarsError as error:
        raise PredictionError(f"{path}: not a readable Parquet table: {str(error).splitlines()[0]}") from None


def _numbers(column: pl.Series, path: Path) -> pl.Series:
    if column.dtype != pl.String:
        return column
    # A word becomes null, so that its window is named together with the file's other faults.
    return numbers(column.set(column.str.contains(r"^\D*$|[a-df-zA-DF-Z]").fill_null(False), None), str(path))
