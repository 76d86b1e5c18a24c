"""The driver-trunk transfer study of a version."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import dagster as dg

from baton_assets.defs.metadata import table
from baton_assets.defs.results import RESULT, Results, complete_check
from baton_assets.defs.steps import reply, step
from baton_assets.home.folder import Home
from baton_assets.support.digests import digest
from baton_assets.transfer.running import Request, open_study, result_of
from baton_models.support.files import sha256

_SPECS = [
    dg.AssetSpec(name, deps=deps, description=text, group_name="transfer", **RESULT)
    for name, deps, text in (
        ("transfer_plan", ["benchmark", "version_features"], "The acceptance rule and every setting, before any fit."),
        ("transfer_trunks", ["transfer_plan"], "A trunk for each seed, pretrained on the second corpus."),
        ("transfer_comparison", ["transfer_trunks"], "The fine-tuned trunks against scratch and the heuristic."),
        ("transfer_report", ["transfer_comparison"], "The verdict, the identity checks and the report."),
    )
]


@dg.multi_asset(specs=_SPECS, check_specs=[complete_check(spec.key.path[0]) for spec in _SPECS], can_subset=True)
@step(quick=True)
def transfer_study(context: dg.AssetExecutionContext, home: Home, request: Request) -> Iterator[dg.MaterializeResult]:
    """The config has no place for a path, so a run from the UI takes its second corpus from BATON_CORPUS."""
    if not request.corpus and (named := os.environ.get("BATON_CORPUS")):
        request = replace(request, corpus=Path(named))
    results = Results(context, home)
    with open_study(home, results.version, request) as study:
        outputs = study.outputs

        def made(asset: str, files: str, **metadata: object) -> dg.MaterializeResult:
            own = digest([sha256(file) for file in sorted(outputs.path.glob(files))])
            return results.made(asset, outputs.path, own, metadata | {"quick": request.quick})

        if results.wanted("transfer_plan"):
            study.store_plan()
            yield made("transfer_plan", "plan.json", rule=study.plan.rule.model_dump(mode="json"))
        if results.wanted("transfer_trunks"):
            study.pretrain_trunks()
            yield made("transfer_trunks", "*/trunk.safetensors", errors=table(outputs.forecast_errors.to_dicts()))
        if results.wanted("transfer_comparison"):
            study.compare()
            yield made("transfer_comparison", "*/comparison.parquet", cells=table(outputs.cells.to_dicts()))
        if results.wanted("transfer_report"):
            study.judge()
            reply(result_of(study))
            yield made("transfer_report", "report.md", verdict=outputs.verdict, flags=outputs.flags)


def definitions(home: Home) -> dg.Definitions:
    job = dg.define_asset_job("transfer", [transfer_study], description="Run the transfer study; quick by default.")
    return dg.Definitions(assets=[transfer_study], jobs=[job])
