"""A version's report."""

import dagster as dg

from baton_assets.defs.partitions import VERSIONS
from baton_assets.home.folder import Home
from baton_assets.withdrawal.finishing import served_version
from baton_models.store.folder import VersionFolder
from baton_models.support.files import sha256


class ReportConfig(dg.Config):
    widths: list[float] = []  # noqa: RUF012
    """The interval widths for which it says how many more hours are needed. By default 0.2, 0.1 and 0.05."""


@dg.asset(deps=["benchmark", "metrics"], partitions_def=VERSIONS, group_name="release", code_version="1")
def report(
    context: dg.AssetExecutionContext, config: ReportConfig, home: dg.ResourceParam[Home]
) -> dg.MaterializeResult:
    """One offline HTML page with the version's composition, audit and results: runs/report/report.html."""
    from baton_assets.report.page import write_report

    file = write_report(VersionFolder(served_version(home, context.partition_key)), config.widths)
    return dg.MaterializeResult(metadata={"bytes": file.stat().st_size}, data_version=dg.DataVersion(sha256(file)))


def definitions(home: Home) -> dg.Definitions:
    job = dg.define_asset_job("write_report", [report], description="Write a version's report.")
    return dg.Definitions(assets=[report], jobs=[job])
