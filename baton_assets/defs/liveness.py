"""A run whose process was killed would stay under way for good, and hold up the daemon's next one.

Each run holds a lock in the home while it lives. Unlike a process id, a lock means the same on every host.
"""

import fcntl
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import dagster as dg

from baton_assets.defs.scrubbing import scrubbed
from baton_assets.home.folder import Home
from baton_assets.support.locks import file_lock

RUNNING = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]


def _lock_file(home: Home, run_id: str) -> Path:
    return home.path / "locks" / f"run-{run_id}"


def home_resource(home: Home) -> dg.ResourceDefinition:
    """It has no config, since Dagster would store the home's path."""

    @dg.resource(description="The folder that holds all of Baton's state: BATON_HOME.")
    def opened(context: dg.InitResourceContext) -> Iterator[Home]:
        with ExitStack() as held:
            with scrubbed(home):
                Home.open(home.path)
                if context.run:
                    file = _lock_file(home, context.run.run_id)
                    # It gets its name only once it is locked, so one that is there and not locked is a dead run's.
                    held.enter_context(file_lock(file.with_suffix(".new")))
                    file.with_suffix(".new").rename(file)
                    held.callback(file.unlink, missing_ok=True)
            yield home

    return opened


def fail_dead_runs(home: Home, instance: dg.DagsterInstance) -> None:
    for record in instance.get_run_records(dg.RunsFilter(statuses=RUNNING)):
        run_id = record.dagster_run.run_id
        if _is_dead(home, instance, record):
            # Asked again, since it may have ended well in the meantime.
            run = instance.get_run_by_id(run_id)
            if run and not run.is_finished:
                instance.report_run_failed(run, "Its process is gone. Run it again to do what is missing.")
            _lock_file(home, run_id).unlink(missing_ok=True)


def _is_dead(home: Home, instance: dg.DagsterInstance, record: dg.RunRecord) -> bool:
    run_id = record.dagster_run.run_id
    try:
        with _lock_file(home, run_id).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return True
    except BlockingIOError:
        return False
    except FileNotFoundError:
        pass
    latest = instance.get_records_for_run(run_id, limit=1, ascending=False).records
    heard_at = latest[0].timestamp if latest else record.update_timestamp.timestamp()
    return time.time() - heard_at > instance.run_monitoring_start_timeout_seconds
