"""Running jobs from a command, in the home's Dagster instance, so that they show in the UI."""

import atexit
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import dagster as dg
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteRepositoryOrigin
from sqlalchemy.exc import DBAPIError

from baton_assets.defs import build_definitions
from baton_assets.defs.due import Due, due_ingest, due_rebuilds, due_score
from baton_assets.defs.liveness import fail_dead_runs
from baton_assets.defs.mirror import unreported
from baton_assets.defs.partitions import mirror_partitions
from baton_assets.defs.run_config import QUIET
from baton_assets.defs.scrubbing import Scrubber
from baton_assets.defs.steps import FORMS, Call, Incomplete, calling
from baton_assets.home.folder import Home
from baton_assets.home.versions import check_name
from baton_assets.support.shipped import shipped
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import BatonError
from baton_models.support.extras import needs_extra
from baton_models.support.files import PARTIAL, write_text

_LOCATION = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("baton_assets.defs.location"), "__repository__")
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
        fail_dead_runs(home, instance)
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
class Rebuilt:
    job: str
    version: str
    revision: int
    untrained: list[str]
    """Why each run that a withdrawal erased could not be trained again."""


@dataclass(frozen=True)
class Launcher:
    home: Home
    instance: dg.DagsterInstance

    def run(
        self, job: str, version: str | None = None, request: object = None, tags: Mapping[str, str] | None = None
    ) -> Any:
        """Run a job to its end, and give what its steps replied. An error in a step is raised as it was."""
        definition, call, config = self._job(job), Call(request), {}
        for name in definition.graph.node_names():
            if name in FORMS and isinstance(request, FORMS[name].request_type):
                config[name], call.secrets = FORMS[name].config(request, Scrubber(self.home))
        return self._execute(definition, Due(job, version, config, tags or {}), call)

    def run_due(self, due: Due) -> Any:
        return self._execute(self._job(due.job), due, Call())

    def ingest(self, retry_failed: bool = False) -> None:
        """Do what is outstanding for every route of the home."""
        if due := due_ingest(self.home, mirror_partitions(self.home, self.instance), retry_failed):
            self.run_due(due)

    def rebuild(self) -> Iterator[Rebuilt]:
        """Make again what withdrawals erased, one Dagster run at a time."""
        if unreported(self.home, self.instance):
            self.run("settle")
        for due in due_rebuilds(self.home, self.instance):
            replied, info = self.run_due(due), VersionFolder(self.home.versions / str(due.version)).stored_info()
            yield Rebuilt(due.job, info.name, info.revision, replied if due.job == "train" else [])

    def _job(self, name: str) -> dg.JobDefinition:
        return build_definitions(self.home, name).resolve_job_def(name)

    def _execute(self, job: dg.JobDefinition, due: Due, call: Call) -> Any:
        if due.version:
            check_name(due.version)
            self.instance.add_dynamic_partitions("versions", [due.version])
        with calling(call), _with_origin(self.instance, job.name):
            try:
                job.execute_in_process(QUIET | due.run_config, self.instance, due.version, tags=due.tags)
            except dg.DagsterExecutionInterruptedError:
                raise KeyboardInterrupt from None
            except dg.Failure:
                if not call.error:
                    raise
        self.home.flush()
        if call.error and not isinstance(call.error, Incomplete):
            raise call.error
        for score in due_score(self.instance, str(due.version)) if due.job in ("train", "study") else ():
            self.run_due(score)
        return call.reply


@contextmanager
def _with_origin(instance: dg.DagsterInstance, job: str) -> Iterator[None]:
    """The UI can list and re-execute only a run that names its code location, and no public call lets it."""
    create = partial(instance.create_run_for_job, remote_job_origin=_LOCATION.get_job_origin(job))
    vars(instance)["create_run_for_job"] = create
    try:
        yield
    finally:
        del vars(instance)["create_run_for_job"]


@contextmanager
def launcher(home: Home) -> Iterator[Launcher]:
    try:
        with open_instance(home) as instance:
            yield Launcher(home, instance)
    except dg.DagsterError as error:
        raise BatonError(f"Dagster: {error}") from error
    except DBAPIError as error:
        raise BatonError(f"Dagster's storage in {dagster_home(home)}: {error.orig}") from error
