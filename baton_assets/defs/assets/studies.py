"""The paper's tables for a version. Only the runs that are missing are trained."""

from collections.abc import Iterator
from dataclasses import dataclass

import dagster as dg
import polars as pl

from baton_assets.defs.metadata import column_schema
from baton_assets.defs.partitions import VERSIONS
from baton_assets.defs.results import RESULT, Results, complete_check
from baton_assets.defs.scrubbing import Scrubber
from baton_assets.defs.steps import Incomplete, reply, step
from baton_assets.home.folder import Home
from baton_assets.home.guard import watched
from baton_assets.support.digests import digest
from baton_models.studies import text
from baton_models.studies.catalogue import STUDIES
from baton_models.studies.running import run_studies
from baton_models.studies.table import STUDY


@dataclass(frozen=True)
class Studying:
    names: tuple[str, ...] = tuple(STUDIES)
    quick: bool = True
    """One seed and small models. At full size the studies take hours to days."""
    features: tuple[str, ...] = ()
    """Full names, where the version has several variants of a feature."""
    own_rows: tuple[str, ...] = ()
    """Models, or files of predictions, to add to each study."""


# Dagster warns before any run whose parents were never made, unless they can't be run. Training needs no study.
STUDY_RUNS = dg.AssetSpec(
    "study_runs",
    deps=["studies"],
    description="The models that the studies have trained. They are scored with the others.",
    partitions_def=VERSIONS,
    group_name="models",
)


@dg.asset(
    deps=["benchmark", "version_features"],
    check_specs=[complete_check("studies")],
    metadata=column_schema(STUDY),
    group_name="models",
    **RESULT,
)
@step("names", "features")
def studies(context: dg.AssetExecutionContext, home: Home, request: Studying) -> Iterator[object]:
    """Each study's scores, as Parquet, Markdown and LaTeX."""
    results, scrub = Results(context, home), Scrubber(home)
    with home.lock(f"train-{results.version}"), watched(home, results.version) as guard:
        asked = (request.names, request.quick, guard, request.features, request.own_rows)
        outcomes = reply(list(run_studies(results.folder.path, *asked)))
    told = pl.col("reason").map_elements(scrub, pl.String)
    metadata = {
        one.name: dg.MetadataValue.md(text.markdown(one.study, one.table.with_columns(told))) for one in outcomes
    }
    faults = list(dict.fromkeys(fault for one in outcomes for fault in one.faults))
    tables = digest([one.table.rows() for one in outcomes])
    yield results.made("studies", results.folder.runs / "studies", tables, {"quick": request.quick, **metadata}, faults)
    tags = {"dagster/data_version": digest(results.info.revision, tables)}
    # Of an asset that can't be run, automation heeds the one and staleness the other.
    for event in (dg.AssetMaterialization, dg.AssetObservation):
        yield event(STUDY_RUNS.key, partition=results.version, tags=tags)
    if faults:
        raise Incomplete(faults)


STUDY_JOB = dg.define_asset_job("study", [studies], description="Run a version's studies; quick by default.")


def definitions(home: Home) -> dg.Definitions:
    return dg.Definitions(assets=[studies, STUDY_RUNS], jobs=[STUDY_JOB])
