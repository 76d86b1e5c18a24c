"""Running jobs from a command, in the home's Dagster instance, so that they show in the UI."""

import atexit
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg
from dagster._core.errors import DagsterAssetCheckFailedError
from sqlalchemy.exc import DBAPIError

from baton_assets.corpus.staleness import outstanding
from baton_assets.defs import QUIET, build_definitions
from baton_assets.defs.calls import call
from baton_assets.defs.dead_runs import fail_dead_runs
from baton_assets.defs.partitions import mirror_partitions
from baton_assets.defs.routes import ingest_request
from baton_assets.home.folder import Home
from baton_assets.support.shipped import shipped
from baton_models.support.errors import BatonError
from baton_models.support.extras import needs_extra
from baton_models.support.files import PARTIAL, write_text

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
    return home.path / ("dagster-postgres" if os.environ.get("BATON_POSTGRES_URL") else "dagster")


def open_instance(home: Home) -> dg.DagsterInstance:
    """With BATON_POSTGRES_URL set, its storage is PostgreSQL. DAGSTER_HOME names it from here on."""
    folder, storage = dagster_home(home), _SQLITE
    if url := os.environ.get("BATON_POSTGRES_URL"):
        with needs_extra("cluster"):
            import dagster_postgres  # noqa: F401
        os.environ["BATON_POSTGRES_URL"], storage = "postgresql+psycopg2://" + url.partition("://")[2], _POSTGRES
    with home.lock("dagster"):
        if not (folder / "dagster.yaml").exists():
            # Dagster can't finish tables that it was cut off while making, so they appear by rename.
            scratch = folder.with_name(f".{folder.name}{PARTIAL}")
            shutil.rmtree(scratch, ignore_errors=True)
            write_text(scratch / "dagster.yaml", shipped("dagster.yaml").read_text() + storage)
            _instance_in(scratch).dispose()
            shutil.rmtree(folder, ignore_errors=True)
            home.flush()
            scratch.rename(folder)
        instance = _instance_in(folder)
        mirror_partitions(home, instance)
        fail_dead_runs(instance)
    return instance


def _instance_in(folder: Path) -> dg.DagsterInstance:
    if re.search(r"[][*?%]", str(folder)):
        # Dagster reads its folder's path as a pattern and as a URL. It would miss its settings, and send telemetry.
        alias = Path(tempfile.mkdtemp(prefix="baton-"), "dagster")
        atexit.register(shutil.rmtree, alias.parent, ignore_errors=True)
        alias.symlink_to(folder)
        folder = alias
    os.environ.update(DAGSTER_HOME=str(folder), DAGSTER_DISABLE_TELEMETRY="1")
    return dg.DagsterInstance.from_config(str(folder))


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
        result = self.definitions.resolve_job_def(job).execute_in_process(
            {**QUIET, **(config or {})}, self.instance, partition_key=version, tags={**_LOCATION, **(tags or {})}
        )
        self.home.flush()
        return result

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
        return call(self, "train", version, runs)


@contextmanager
def launcher(home: Home) -> Iterator[Launcher]:
    try:
        with open_instance(home) as instance:
            yield Launcher(home, instance, build_definitions(home))
    except dg.DagsterError as error:
        raise BatonError(f"Dagster: {error}") from error
    except DBAPIError as error:
        raise BatonError(f"Dagster's storage in {dagster_home(home)}: {error.orig}") from error
