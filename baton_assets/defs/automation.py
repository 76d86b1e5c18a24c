"""What the daemon does by itself: take in the inbox, act on withdrawal requests, and rebuild after them."""

import sys
from collections.abc import Sequence

import dagster as dg

from baton_assets.corpus.inbox import take_in
from baton_assets.defs.assets.changes import settle_job
from baton_assets.defs.assets.models import SCORE, TRAIN
from baton_assets.defs.assets.paper import WRITE_PAPER
from baton_assets.defs.assets.report import WRITE_REPORT
from baton_assets.defs.assets.studies import STUDY_JOB
from baton_assets.defs.assets.versions import FREEZE
from baton_assets.defs.due import Due, due_ingest, due_rebuilds
from baton_assets.defs.events import report
from baton_assets.defs.liveness import RUNNING, fail_dead_runs
from baton_assets.defs.mirror import corpus_events, note_problems, unreported
from baton_assets.defs.partitions import mirror_partitions
from baton_assets.defs.run_config import QUIET
from baton_assets.defs.scrubbing import Scrubber, scrubbed
from baton_assets.home.contributors import all_devices
from baton_assets.home.folder import Home
from baton_assets.home.withdrawals import pending_withdrawals, times_barred
from baton_assets.support.digests import digest
from baton_assets.withdrawal.finishing import is_unsettled
from baton_assets.withdrawal.requests import accept_requests
from baton_models.support.errors import BatonError
from baton_models.support.wording import counted

ATTEMPTS = 3
_SENSOR = {"minimum_interval_seconds": 10, "default_status": dg.DefaultSensorStatus.RUNNING}


def _under_way(home: Home, instance: dg.DagsterInstance) -> Sequence[dg.DagsterRun]:
    fail_dead_runs(home, instance)
    return instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.QUEUED, *RUNNING]))


def _attempt(instance: dg.DagsterInstance, due: Due) -> dg.RunRequest | None:
    """None once the same work has been tried often enough on the same inputs."""
    work = {"baton/work": digest(due.job, due.version, due.config)}
    latest = instance.get_runs(dg.RunsFilter(tags=work), limit=ATTEMPTS)
    if [run.tags.get("baton/inputs") for run in latest] == [due.inputs] * ATTEMPTS:
        return None
    tags = {**due.tags, **work, "baton/inputs": due.inputs}
    return dg.RunRequest(None, QUIET | due.run_config, tags, job_name=due.job, partition_key=due.version)


def _given_up(due: Due) -> str:
    what = f"{due.job} of {due.version}" if due.version else due.job
    return f"Gave up on the job {what} after {ATTEMPTS} tries. Its last run says why: mend that, and launch it by hand."


def _conclude(home: Home, instance: dg.DagsterInstance, problems: dict[str, list[str]], idle: str) -> dg.SkipReason:
    """Show the problems in the corpus's summary. The terminal gets each once, with its file's name."""
    for where, causes in problems.items():
        if note_problems(home, instance, where, causes):
            sys.stderr.writelines(f"baton: {where}: {cause}\n" for cause in causes)
    report(instance, corpus_events(home, instance))
    told = [f"{where} ({len(causes)}): {Scrubber(home)(causes[0])}" for where, causes in problems.items() if causes]
    return dg.SkipReason(" ".join([idle, *told]))


@dg.schedule(cron_schedule="* * * * *", job_name="ingest", default_status=dg.DefaultScheduleStatus.RUNNING)
def inbox_schedule(
    context: dg.ScheduleEvaluationContext, home: dg.ResourceParam[Home]
) -> dg.RunRequest | dg.SkipReason:
    """Take in what has arrived in the inbox, and decode every route that is new, has grown or has gained consent."""
    instance, request = context.instance, None
    problems: dict[str, list[str]] = {"inbox": [], "ingest": []}
    with scrubbed(home):
        try:
            intake = take_in(home)
            problems["inbox"] = intake.refused
            # These name people, as when two devices are tied.
            sys.stderr.writelines(f"baton: inbox: {line}\n" for line in intake.told)
            if intake.told:
                context.log.warning(
                    f"{counted(len(intake.told), 'note')} on new routes: see the terminal of `baton ui`."
                )
        except (BatonError, OSError) as error:
            problems["inbox"] = [str(error)]
        busy = any(run.job_name == "ingest" for run in _under_way(home, instance))
        try:
            due = None if busy else due_ingest(home, mirror_partitions(home, instance), retry_failed=False)
            if due and not (request := _attempt(instance, due)):
                problems["ingest"] = [_given_up(due)]
        except BatonError as error:
            problems["ingest"] = [str(error)]
        skip = _conclude(home, instance, problems, "An ingest is under way." if busy else "No route is due.")
        return request or skip


@dg.sensor(job=settle_job, **_SENSOR)  # type: ignore[arg-type]
def withdrawal_requests(
    context: dg.SensorEvaluationContext, home: dg.ResourceParam[Home]
) -> dg.RunRequest | dg.SkipReason:
    """Act on each request file in the home's withdrawals/ folder, and finish whatever else is unsettled."""
    instance, request = context.instance, None
    with scrubbed(home):
        # The cause would quote the file, which may name anyone.
        unclear = "A request file is empty, or a line of it names nobody known. `baton status` says which."
        problems = {"withdrawal requests": [unclear] * len(accept_requests(home)), "erasure": []}
        running = {run.job_name for run in _under_way(home, instance)}
        # Whatever is running may be about to report what it has changed.
        busy, behind = running & {"settle", "withdraw", "consent"}, [] if running else unreported(home, instance)
        if not busy and (behind or is_unsettled(home)):
            inputs = digest(behind, pending_withdrawals(home), all_devices(home), times_barred(home))
            due = Due("settle", inputs=inputs)
            if not (request := _attempt(instance, due)):
                problems["erasure"] = [_given_up(due)]
        skip = _conclude(home, instance, problems, "A withdrawal is under way." if busy else "No new request.")
        return request or skip


@dg.sensor(jobs=[FREEZE, TRAIN, STUDY_JOB, SCORE, WRITE_PAPER, WRITE_REPORT], **_SENSOR)  # type: ignore[arg-type]
def rebuild_after_withdrawal(
    context: dg.SensorEvaluationContext, home: dg.ResourceParam[Home]
) -> list[dg.RunRequest] | dg.SkipReason:
    """Report each version as it now is, and make again the models, studies and report that a withdrawal erased."""
    instance, requests, given_up = context.instance, [], []
    with scrubbed(home):
        mirror_partitions(home, instance)
        busy = {run.tags.get("dagster/partition") for run in _under_way(home, instance)}
        for due in (due for due in due_rebuilds(home, instance) if due.version not in busy):
            if request := _attempt(instance, due):
                requests.append(request)
                busy.add(due.version)
            else:
                given_up.append(_given_up(due))
        skip = _conclude(home, instance, {"rebuild": given_up}, "Nothing is to be rebuilt now.")
        return requests or skip


def definitions(home: Home) -> dg.Definitions:
    follow = dg.AutomationConditionSensorDefinition(
        "follow_inputs",
        target=dg.AssetSelection.all(),
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Give each version its routes' new features, and score its new models.",
    )
    return dg.Definitions(schedules=[inbox_schedule], sensors=[withdrawal_requests, rebuild_after_withdrawal, follow])
