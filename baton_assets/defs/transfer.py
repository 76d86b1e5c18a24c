"""The driver-trunk transfer study of a version."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg

from baton_assets.defs.calls import serve
from baton_assets.defs.metadata import markdown_table
from baton_assets.defs.partitions import VERSIONS
from baton_assets.home.folder import Home
from baton_assets.withdrawal.finishing import served_version

_SPECS = [
    dg.AssetSpec(name, deps=[dep], description=text, partitions_def=VERSIONS, group_name="transfer", code_version="2")
    for name, dep, text in (
        ("transfer_plan", "version_features", "The acceptance rule and every setting, stored before any fit."),
        ("transfer_trunks", "transfer_plan", "A trunk for each seed, pretrained on the second corpus."),
        ("transfer_comparison", "transfer_trunks", "The fine-tuned trunks against scratch and the heuristic."),
        ("transfer_report", "transfer_comparison", "The verdict, the identity checks and the report."),
    )
]


class TransferConfig(dg.Config):
    """The corpus's folder is in BATON_CORPUS, since no path may be stored here."""

    quick: bool = False


@dg.multi_asset(specs=_SPECS)
def transfer_study(
    context: dg.AssetExecutionContext, config: TransferConfig, home: dg.ResourceParam[Home]
) -> Iterator[dg.MaterializeResult]:
    from baton_assets.transfer.running import Request, run_transfer

    served_version(home, context.partition_key)
    corpus = os.environ.get("BATON_CORPUS")
    outputs = serve(
        lambda request: run_transfer(home, context.partition_key, request),
        lambda: Request(Path(corpus) if corpus else None, config.quick),
        "transfer",
    ).outputs
    shown: tuple[dict[str, Any], ...] = (
        {"rule": outputs.plan.rule.model_dump(mode="json")},
        {"errors": markdown_table(outputs.forecast_errors.to_dicts())},
        {"cells": markdown_table(outputs.cells.to_dicts())},
        {"verdict": outputs.verdict, "flags": outputs.flags},
    )
    marks = {"simulated": outputs.plan.simulated, "quick": outputs.plan.quick}
    for spec, metadata in zip(_SPECS, shown, strict=True):
        version = dg.DataVersion(outputs.plan.name)
        yield dg.MaterializeResult(asset_key=spec.key, metadata={**metadata, **marks}, data_version=version)


def definitions(home: Home) -> dg.Definitions:
    job = dg.define_asset_job("transfer", [transfer_study], description="Run the driver-trunk transfer study.")
    return dg.Definitions(assets=[transfer_study], jobs=[job])
