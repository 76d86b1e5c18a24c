"""The trained models of a version, and their scores."""

from pathlib import Path
from typing import Any

import dagster as dg
import polars as pl

from baton_assets.defs.calls import serve
from baton_assets.defs.metadata import column_schema, markdown_table
from baton_assets.defs.partitions import VERSIONS
from baton_assets.home.folder import Home
from baton_assets.support.digests import digest
from baton_assets.withdrawal.finishing import served_version
from baton_models.metrics.table import METRICS
from baton_models.store.folder import VersionFolder


class TrainConfig(dg.Config):
    runs: list[dict] = []  # noqa: RUF012
    """Such as {model: xgboost, task: handover, quick: true}. By default the version's own runs, else the baselines."""


def _data_version(folder: Path) -> dg.DataVersion:
    """A run's stamp changes whenever it is fitted anew."""
    from baton_models.training.run_folder import RunFolder, current_specs

    stamps = [(spec.key, RunFolder(folder, spec).record().get("stamp")) for spec in current_specs(folder)]
    return dg.DataVersion(digest(VersionFolder(folder).info().revision, stamps))


@dg.asset(deps=["benchmark"], partitions_def=VERSIONS, group_name="models", code_version="1")
def models(
    context: dg.AssetExecutionContext, config: TrainConfig, home: dg.ResourceParam[Home]
) -> dg.MaterializeResult:
    """Fitted models, each stored with its recipe, its data's revision and the contributors that it saw."""
    from baton_assets.training.running import train_version
    from baton_models.spec import RunSpec
    from baton_models.training.run_folder import current_specs

    folder = served_version(home, context.partition_key)
    faults = serve(
        lambda runs: train_version(home, folder.name, [RunSpec(**run) for run in runs]), lambda: config.runs, "train"
    )
    keys = [spec.key for spec in current_specs(folder)]
    if faults and not keys:
        raise dg.Failure("No run could be trained. The reason may name a path, so only `baton train` prints it.")
    # Only counted, because a reason may name a path.
    metadata: dict[str, Any] = {"runs": len(keys), "names": keys, "not_trained": len(faults)}
    return dg.MaterializeResult(metadata=metadata, data_version=_data_version(folder))


@dg.asset(
    deps=[models], partitions_def=VERSIONS, group_name="models", code_version="1", metadata=column_schema(METRICS)
)
def metrics(context: dg.AssetExecutionContext, home: dg.ResourceParam[Home]) -> dg.MaterializeResult:
    """Every metric of every stored run, on val and test, under both samplings."""
    from baton_assets.training.running import score_version

    scores = score_version(home, context.partition_key)
    headline = scores.filter(pl.col("seed").is_null(), pl.col("metric").is_in(["auprc", "macro_f1"]), part="test")
    shown = headline.select("run", "sampling", "metric", "value", "low", "high", "quick", "simulated")
    metadata: dict[str, Any] = {"dagster/row_count": len(scores), "test": markdown_table(shown.to_dicts())}
    return dg.MaterializeResult(metadata=metadata, data_version=_data_version(home.versions / context.partition_key))


TRAIN = dg.define_asset_job("train", [models, metrics], description="Train and score a version's models.")


def definitions(home: Home) -> dg.Definitions:
    return dg.Definitions(assets=[models, metrics], jobs=[TRAIN])
