"""A version's report."""

from dataclasses import dataclass

import dagster as dg

from baton_assets.defs.results import RESULT, Results, complete_check
from baton_assets.defs.steps import step
from baton_assets.home.folder import Home
from baton_assets.report.page import write_report
from baton_models.support.files import sha256


@dataclass(frozen=True)
class Reporting:
    widths: tuple[float, ...] = ()
    """The interval widths for which it says how many more hours are needed. By default 0.2, 0.1 and 0.05."""


@dg.asset(
    deps=["benchmark", "version_features", "metrics"],
    check_specs=[complete_check("report")],
    group_name="release",
    **RESULT,
)
@step()
def report(context: dg.AssetExecutionContext, home: Home, request: Reporting) -> dg.MaterializeResult:
    """One offline HTML page with the version's composition, audit and results."""
    results = Results(context, home)
    file = write_report(results.folder, list(request.widths))
    return results.made("report", file, sha256(file), {"bytes": file.stat().st_size})


WRITE_REPORT = dg.define_asset_job("write_report", [report], description="Write a version's report.")


def definitions(home: Home) -> dg.Definitions:
    return dg.Definitions(assets=[report], jobs=[WRITE_REPORT])
