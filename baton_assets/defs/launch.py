"""Running jobs from a command, in the home's Dagster instance, so that they show in the UI."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg
from dagster._core.errors import DagsterAssetCheckFailedError

from baton_assets.corpus.staleness import outstanding
from baton_assets.defs import QUIET, build_definitions
from baton_assets.defs.dead_runs import fail_dead_runs
from baton_assets.defs.partitions import mirror_partitions
from baton_assets.defs.routes import ingest_request
from baton_assets.home import Home, shipped
from baton_models.errors import BatonError
from baton_models.files import write_text

# Lists a command's run on its job's page, beside those launched there.
_LOCATION = {".dagster/repository": "__repository__@baton_assets.defs.location"}
_SQLITE = """
event_log_storage:
  module: baton_assets.defs.event_log
  class: EventLog
  config:
    base_dir:
      env: DAGSTER_HOME
"""
_POSTGRES = """
storage:
  postgres:
    postgres_url:
      env: BATON_POSTGRES_URL
"""


def dagster_home(home: Home) -> Path:
    """Prepare Dagster's folder, and name it in DAGSTER_HOME. With BATON_POSTGRES_URL set, storage is PostgreSQL."""
    folder, storage = home.path / "dagster", _SQLITE
    if url := os.environ.get("BATON_POSTGRES_URL"):
        os.environ["BATON_POSTGRES_URL"] = "postgresql+psycopg2://" + url.partition("://")[2]
        folder, storage = folder / "postgres", _POSTGRES
    os.environ["DAGSTER_HOME"] = str(folder)
    if not (folder / "dagster.yaml").exists():
        write_text(folder / "dagster.yaml", shipped("dagster.yaml").read_text() + storage)
    return folder


def open_instance(home: Home) -> dg.DagsterInstance:
    # Two processes that create Dagster's tables at once would trip over each other.
    with home.lock("dagster"):
        instance = dg.DagsterInstance.from_config(str(dagster_home(home)))
        mirror_partitions(home, instance)
        fail_dead_runs(instance)
    return instance


@dataclass(frozen=True)
class Launcher:
    home: Home
    instance: dg.DagsterInstance
    definitions: dg.Definitions

    def run(
        self,
        job: str,
        version: str | None = None,
        config: Mapping[str, Any] | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> dg.ExecuteInProcessResult:
        """Run a job to its end. An error in a step is raised as it was."""
        if version:
            self.instance.add_dynamic_partitions("versions", [version])
        return self.definitions.resolve_job_def(job).execute_in_process(
            {**QUIET, **(config or {})}, self.instance, partition_key=version, tags={**_LOCATION, **(tags or {})}
        )

    def ingest(self, retry_failed: bool = False) -> None:
        """Do what is outstanding for every route of the home."""
        due = outstanding(self.home, retry_failed)
        partitions = mirror_partitions(self.home, self.instance)
        if due.intersection(partitions):
            tags, config = ingest_request(partitions, due, retry_failed)
            self.run("ingest", config=config, tags=tags)
            mirror_partitions(self.home, self.instance)

    def freeze(self, version: str, parent: str | None = None, recipe: str | None = None) -> None:
        from baton_assets.versions.building import Stage, build

        config = {name: value for name, value in (("parent", parent), ("recipe", recipe)) if value}
        try:
            self.run("freeze", version, {"ops": {"version_manifest": {"config": config}}})
        except DagsterAssetCheckFailedError:
            # Publishing refuses too, and says why.
            build(self.home, version, Stage.PUBLISH)

    def train(self, version: str, runs: Sequence[Mapping[str, Any]] = ()) -> list[str]:
        """Give the reason for each run that could not be trained."""
        result = self.run("train", version, {"ops": {"models": {"config": {"runs": list(runs)}}}})
        faults = result.asset_materializations_for_node("models")[0].metadata["not_trained"].value
        return list(faults) if isinstance(faults, list) else []


@contextmanager
def launcher(home: Home) -> Iterator[Launcher]:
    try:
        with open_instance(home) as instance:
            yield Launcher(home, instance, build_definitions(home))
    except dg.DagsterError as error:
        raise BatonError(f"Dagster: {error}") from error
