"""What the daemon does by itself: take in the inbox, act on withdrawal requests, and rebuild after them."""

import sys
from collections.abc import Iterator

import dagster as dg

from baton_assets.corpus.staleness import outstanding
from baton_assets.defs import QUIET
from baton_assets.defs.dead_runs import fail_dead_runs
from baton_assets.defs.models import TRAIN
from baton_assets.defs.partitions import mirror_partitions
from baton_assets.defs.routes import ingest_request
from baton_assets.defs.versions import FREEZE
from baton_assets.home.folder import Home
from baton_assets.home.withdrawals import withdrawals_pending
from baton_assets.withdrawal.finishing import finish_withdrawals
from baton_models.support.errors import BatonError

_UNDER_WAY = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]
_ATTEMPTS = 3
_SENSOR = {"minimum_interval_seconds": 10, "default_status": dg.DefaultSensorStatus.RUNNING}


def _under_way(instance: dg.DagsterInstance, job: str) -> bool:
    fail_dead_runs(instance)
    return bool(instance.get_runs(dg.RunsFilter(job_name=job, statuses=_UNDER_WAY), limit=1))


@dg.schedule(cron_schedule="* * * * *", job_name="ingest", default_status=dg.DefaultScheduleStatus.RUNNING)
def inbox_schedule(
    context: dg.ScheduleEvaluationContext, home: dg.ResourceParam[Home]
) -> dg.RunRequest | dg.SkipReason:
    """Take in what has arrived in the inbox, and decode every route that is new, has grown or has gained consent."""
    from baton_assets.corpus.inbox import take_in

    try:
        take_in(home)
        finish_withdrawals(home)
    except (BatonError, OSError) as error:
        # The cause names a file, so it is printed and not stored.
        print(f"baton: the inbox can't be taken in: {error}", file=sys.stderr)
    due = outstanding(home, retry_failed=False)
    partitions = mirror_partitions(home, context.instance)
    if not due.intersection(partitions) or _under_way(context.instance, "ingest"):
        return dg.SkipReason("No route is due." if not due else "An ingest is under way.")
    tags, config = ingest_request(partitions, due, retry_failed=False)
    return dg.RunRequest(tags=tags, run_config=QUIET | config)


@dg.op
def erase(context: dg.OpExecutionContext, home: dg.ResourceParam[Home]) -> None:
    finish_withdrawals(home)
    mirror_partitions(home, context.instance)


@dg.job(description="Erase what has been withdrawn from the home, and drop its partitions.")
def withdraw() -> None:
    erase()


@dg.sensor(job=withdraw, **_SENSOR)  # type: ignore[arg-type]
def withdrawal_requests(
    context: dg.SensorEvaluationContext, home: dg.ResourceParam[Home]
) -> dg.RunRequest | dg.SkipReason:
    """Act on each request file in the home's withdrawals/ folder, and delete it."""
    from baton_assets.withdrawal.requests import accept_requests

    refused = len(accept_requests(home))
    if withdrawals_pending(home) and not _under_way(context.instance, "withdraw"):
        return dg.RunRequest(run_config=QUIET)
    return dg.SkipReason(
        f"{refused} request files can't be acted on: see `baton status`." if refused else "No request."
    )


@dg.sensor(jobs=[FREEZE, TRAIN], **_SENSOR)  # type: ignore[arg-type]
def rebuild_after_withdrawal(
    context: dg.SensorEvaluationContext, home: dg.ResourceParam[Home]
) -> Iterator[dg.RunRequest]:
    """Report each version that a withdrawal changed, which makes its models stale; then train those again."""
    from baton_assets.training.running import next_rebuild_steps

    mirror_partitions(home, context.instance)
    fail_dead_runs(context.instance)
    for version, revision, job in next_rebuild_steps(home):
        tags = {"baton/rebuild": f"{job} {version} {revision}"}
        failed = context.instance.get_runs_count(dg.RunsFilter(tags=tags, statuses=[dg.DagsterRunStatus.FAILURE]))
        # Dagster launches each key once, so a run that failed or was killed needs a new one.
        key = f"{tags['baton/rebuild']} {min(failed + 1, _ATTEMPTS)}"
        yield dg.RunRequest(key, QUIET, tags, job_name=job, partition_key=version)


def definitions(home: Home) -> dg.Definitions:
    return dg.Definitions(
        jobs=[withdraw], schedules=[inbox_schedule], sensors=[withdrawal_requests, rebuild_after_withdrawal]
    )
