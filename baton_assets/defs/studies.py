"""The paper's tables for a version. One backfill runs every study, and trains only what is missing."""

import dagster as dg
import polars as pl

from baton_assets.defs.calls import serve
from baton_assets.defs.metadata import column_schema
from baton_assets.defs.partitions import VERSIONS
from baton_assets.home.folder import Home
from baton_assets.support.digests import digest
from baton_assets.withdrawal.finishing import served_version
from baton_models.studies import text
from baton_models.studies.catalogue import STUDIES
from baton_models.studies.table import STUDY


class StudyConfig(dg.Config):
    names: list[str] = list(STUDIES)  # noqa: RUF012
    quick: bool = False
    features: list[str] = []  # noqa: RUF012
    """Full names, where the version has several variants of a feature."""


@dg.asset(
    deps=["benchmark", "version_features"],
    partitions_def=VERSIONS,
    group_name="models",
    code_version="1",
    metadata=column_schema(STUDY),
)
def studies(
    context: dg.AssetExecutionContext, config: StudyConfig, home: dg.ResourceParam[Home]
) -> dg.MaterializeResult:
    """Each study's scores, as Parquet, Markdown and LaTeX."""
    from baton_assets.home.guard import watched
    from baton_models.studies.running import Outcome, run_study

    version = context.partition_key
    served_version(home, version)

    def run(asked: StudyConfig) -> list[Outcome]:
        with home.lock(f"train-{version}"), watched(home, version) as guard:
            folder = home.versions / version
            return [run_study(folder, name, asked.quick, guard, tuple(asked.features)) for name in asked.names]

    outcomes = serve(run, lambda: config, "study")
    # A reason may name a path, which Dagster must not store.
    tables = {one.name: one.table.with_columns(reason=pl.lit("of what the stored table says")) for one in outcomes}
    metadata = {name: dg.MetadataValue.md(text.markdown(STUDIES[name], table)) for name, table in tables.items()}
    return dg.MaterializeResult(
        metadata={**metadata, "failures": sum(len(one.faults) for one in outcomes)},
        data_version=dg.DataVersion(digest([one.table.rows() for one in outcomes])),
    )


def definitions(home: Home) -> dg.Definitions:
    job = dg.define_asset_job("study", [studies], description="Run a version's studies.")
    return dg.Definitions(assets=[studies], jobs=[job])
