"""The trained models of a version, and their scores."""

from typing import Any

import dagster as dg
import polars as pl

from baton_assets.corpus.dependencies import digest
from baton_assets.defs.metadata import column_schema, markdown_table
from baton_assets.defs.partitions import VERSIONS
from baton_assets.governance.versions import require_published
from baton_assets.governance.withdrawal import finish_withdrawals
from baton_assets.home import Home
from baton_models.folder import VersionFolder
from baton_models.metrics.table import METRICS


class TrainConfig(dg.Config):
    runs: list[dict] = []  # noqa: RUF012
    """Such as {model: xgboost, task: handover, quick: true}. By default the version's own runs, else the baselines."""


def _data_version(folder: VersionFolder, keys: list[str]) -> dg.DataVersion:
    return dg.DataVersion(digest(folder.info().revision, sorted(keys)))


@dg.asset(deps=["benchmark"], partitions_def=VERSIONS, group_name="models", code_version="1")
def models(
    context: dg.AssetExecutionContext, config: TrainConfig, home: dg.ResourceParam[Home]
) -> dg.MaterializeResult:
    """Fitted models, each stored with its recipe, its data's revision and the contributors that it saw."""
    from baton_assets.versions.training import train_version
    from baton_models.run_folder import stored_specs
    from baton_models.spec import RunSpec

    finish_withdrawals(home)
    require_published(home, context.partition_key)
    faults = train_version(home, context.partition_key, [RunSpec(**run) for run in config.runs])
    folder = VersionFolder(home.versions / context.partition_key)
    keys = [spec.key for spec in stored_specs(folder.path)]
    metadata: dict[str, Any] = {"runs": len(keys), "names": keys, "not_trained": faults}
    return dg.MaterializeResult(metadata=metadata, data_version=_data_version(folder, keys))


@dg.asset(
    deps=[models], partitions_def=VERSIONS, group_name="models", code_version="1", metadata=column_schema(METRICS)
)
def metrics(context: dg.AssetExecutionContext, home: dg.ResourceParam[Home]) -> dg.MaterializeResult:
    """Every metric of every stored run, on val and test, under both samplings."""
    from baton_assets.versions.training import score_version

    folder = VersionFolder(home.versions / context.partition_key)
    scores = score_version(home, context.partition_key)
    headline = scores.filter(pl.col("seed").is_null(), pl.col("metric").is_in(["auprc", "macro_f1"]), part="test")
    shown = headline.select("run", "sampling", "metric", "value", "low", "high", "quick", "simulated")
    metadata: dict[str, Any] = {"dagster/row_count": len(scores), "test": markdown_table(shown.to_dicts())}
    return dg.MaterializeResult(metadata=metadata, data_version=_data_version(folder, scores["run"].unique().to_list()))


TRAIN = dg.define_asset_job("train", [models, metrics], description="Train and score a version's models.")


def definitions(home: Home) -> dg.Definitions:
    return dg.Definitions(assets=[models, metrics], jobs=[TRAIN])
