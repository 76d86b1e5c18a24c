"""The trained models of a version, and their scores."""

import base64
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import dagster as dg
import polars as pl
from matplotlib.figure import Figure

from baton_assets.defs.metadata import column_schema, table
from baton_assets.defs.results import FOLLOWS, RESULT, Results, complete_check
from baton_assets.defs.steps import Incomplete, reply, step
from baton_assets.home.folder import Home
from baton_assets.pages.plotting import BLUE, styled
from baton_assets.support.digests import digest
from baton_assets.training.running import score_version, train_version, wanted_specs
from baton_models.metrics.table import METRICS
from baton_models.spec import RunSpec
from baton_models.training.run_folder import RunFolder, current_specs

_PLOTTED = 24


@dataclass(frozen=True)
class Training:
    runs: tuple[dict[str, Any], ...] = ()
    """Such as {model: xgboost, task: handover, quick: true}. By default the quick baselines and the version's own."""
    only_erased: bool = False
    """Train only the runs that a withdrawal erased."""

    @classmethod
    def of(cls, specs: Iterable[RunSpec]) -> "Training":
        return cls(tuple(spec.model_dump(mode="json", exclude_none=True) for spec in specs))


@dg.asset(deps=["benchmark", "version_features"], check_specs=[complete_check("models")], group_name="models", **RESULT)
@step("runs")
def models(context: dg.AssetExecutionContext, home: Home, request: Training) -> Iterator[dg.MaterializeResult]:
    """Fitted models, each stored with its recipe, its data's revision and the contributors that it saw."""
    results = Results(context, home)
    specs = [RunSpec(**run) for run in request.runs] or wanted_specs(home, results.version)
    faults = reply(train_version(home, results.version, None if request.only_erased else specs))
    runs = [RunFolder(results.folder.path, spec) for spec in current_specs(results.folder.path)]
    if runs:
        rows = [
            run.spec.model_dump(include={"task", "inputs", "scheme", "quick"}) | {"run": run.spec.key} for run in runs
        ]
        fits = digest(results.info.revision, [(run.spec.key, run.record()) for run in runs])
        yield results.made("models", results.folder.runs, fits, {"runs": len(runs), "stored": table(rows)}, faults)
    if faults:
        raise Incomplete(faults)


@dg.asset(
    deps=[models, "study_runs"],
    check_specs=[complete_check("metrics")],
    automation_condition=FOLLOWS,
    metadata=column_schema(METRICS),
    group_name="models",
    **RESULT,
)
@step()
def metrics(context: dg.AssetExecutionContext, home: Home) -> dg.MaterializeResult:
    """Every metric of every stored run, a study's too, on val and test, under both samplings."""
    results = Results(context, home)
    scores = score_version(home, results.version)
    headline = scores.filter(pl.col("seed").is_null(), pl.col("metric").is_in(["auprc", "macro_f1"]), part="test")
    headline = headline.sort("task", "sampling", "run", descending=[False, True, False])
    shown = headline.select("run", "sampling", "metric", "value", "low", "high")
    metadata = {"dagster/row_count": len(scores), "test": table(shown.to_dicts())}
    if len(plotted := headline.filter(pl.col("sampling").ne_missing("continuous")).drop_nulls("value")):
        metadata["plot"] = _plot(plotted.head(_PLOTTED), results.info.simulated)
    faults = [] if len(scores) else [f"{results.version} has no trained model: run the job train."]
    return results.made("metrics", results.folder.runs, digest(scores.rows()), metadata, faults)


def _plot(scores: pl.DataFrame, simulated: bool) -> dg.MetadataValue:
    picture, places = io.BytesIO(), range(len(scores))
    with styled():
        figure = Figure((7.5, 0.8 + 0.22 * len(scores)))
        axes = figure.add_axes((0.6, 0.5 / figure.get_figheight(), 0.38, 1 - 0.6 / figure.get_figheight()))
        axes.hlines(places, scores["low"].to_numpy(), scores["high"].to_numpy(), BLUE)
        axes.plot(scores["value"], places, "o", color=BLUE, markersize=4)
        axes.set_yticks(places, scores["run"])
        axes.set(xlim=(0, 1), ylim=(len(scores) - 0.5, -0.5))
        axes.set_xlabel(f"test AUPRC or macro F1, 95% interval{'; simulated' if simulated else ''}")
        figure.savefig(picture, format="png", dpi=90)
    return dg.MetadataValue.md(f"![Test scores](data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()})")


TRAIN = dg.define_asset_job("train", [models, metrics], description="Train and score a version's models.")
SCORE = dg.define_asset_job("score", [metrics], description="Score a version's stored models.")


def definitions(home: Home) -> dg.Definitions:
    return dg.Definitions(assets=[models, metrics], jobs=[TRAIN, SCORE])
