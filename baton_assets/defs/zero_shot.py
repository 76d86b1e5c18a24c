"""A vision-language model's answers on a version, and their scores."""

from collections.abc import Iterator

import dagster as dg
import polars as pl

from baton_assets.defs.calls import serve
from baton_assets.defs.metadata import markdown_table
from baton_assets.defs.partitions import VERSIONS
from baton_assets.home.folder import Home
from baton_assets.support.digests import digest
from baton_assets.withdrawal.finishing import served_version
from baton_assets.zero_shot.request import Request

_SPECS = [
    dg.AssetSpec(name, deps=[dep], description=text, partitions_def=VERSIONS, group_name="zero_shot", code_version="1")
    for name, dep, text in (
        ("zero_shot_answers", "benchmark", "What a model said of each drawn window. No question is asked twice."),
        ("zero_shot_metrics", "zero_shot_answers", "The scores of the parsed answers, and the count of the rest."),
    )
]


class ZeroShotConfig(dg.Config):
    """A run from the UI is local. Only the command can name an endpoint."""

    model: str = "HuggingFaceTB/SmolVLM-256M-Instruct"
    limit: int | None = None


@dg.multi_asset(specs=_SPECS)
def zero_shot_run(
    context: dg.AssetExecutionContext, config: ZeroShotConfig, home: dg.ResourceParam[Home]
) -> Iterator[dg.MaterializeResult]:
    from baton_assets.zero_shot.run import run_zero_shot

    served_version(home, context.partition_key)
    result = serve(
        lambda request: run_zero_shot(home, context.partition_key, request),
        lambda: Request(config.model, limit=config.limit),
        "zero-shot",
    )
    headline = result.scores.filter(pl.col("metric").is_in(["auprc", "macro_f1"])).drop("version", "reason")
    version = dg.DataVersion(digest(headline.rows()))
    counts = {"asked now": result.outcome.asked, "unanswered": int(headline["unanswered"].sum())}
    yield dg.MaterializeResult(asset_key=_SPECS[0].key, metadata=counts, data_version=version)
    shown = {"scores": markdown_table(headline.to_dicts())}
    yield dg.MaterializeResult(asset_key=_SPECS[1].key, metadata=shown, data_version=version)


def definitions(home: Home) -> dg.Definitions:
    job = dg.define_asset_job("zero_shot", [zero_shot_run], description="Score a vision-language model.")
    return dg.Definitions(assets=[zero_shot_run], jobs=[job])
