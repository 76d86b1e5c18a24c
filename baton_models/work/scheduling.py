"""Training and scoring many runs at once, in the order given, with every core and GPU kept busy."""

import io
import threading
import time
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import nullcontext, redirect_stderr, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from baton_models import runs
from baton_models.loader.benchmark import Benchmark
from baton_models.spec import RunSpec
from baton_models.support.errors import BatonError
from baton_models.support.files import Guard
from baton_models.support.machine import Share, limited_to, share
from baton_models.work.costs import windows_in, windows_of
from baton_models.work.planning import Plan, Task, plan_fits
from baton_models.work.progress import Progress, say
from baton_models.work.workers import Crew, Processes, Worker, open_crew

WORTH_PROCESSES_S = 20
"""Less work, in seconds of one core, doesn't repay the start of processes."""
ATTEMPTS = 3
"""A task whose worker dies this often has failed."""
PATIENCE_S = 60
"""When the last worker of a kind is lost, its tasks wait this long for another before the other kind takes them."""

Outcome = tuple[Task, str | None]
"""A task that has ended, and why it failed, if it did."""

_ONE_TASK = threading.Lock()
"""Two networks in one process would draw each other's random numbers."""


def plan_runs(folder: Path, specs: Iterable[RunSpec]) -> Plan:
    """What `train_runs` would do, and how long that would take. Nothing is fitted or written."""
    specs = list(specs)
    with open_crew(not all(spec.quick for spec in specs)) as crew:
        return _plan(folder, specs, crew)


def plan_ahead(specs: Iterable[RunSpec], hours: float) -> Plan:
    """As `plan_runs`, for so many hours of driving that are in no version yet."""
    fits = [(piece, seed) for spec in specs for piece in spec.pieces for seed in spec.seeds]
    with open_crew(not all(spec.quick for spec, _ in fits)) as crew:
        return plan_fits(fits, windows_in(hours), crew.hardware)


def train_runs(
    folder: Path, specs: Iterable[RunSpec], guard: Guard = nullcontext
) -> Generator[tuple[RunSpec, str | None], None, None]:
    """Each run as soon as it is trained and scored, with the reason if it can't be. A run that fails stops no other.

    Workers write inside `guard` too. Once it refuses, as after a withdrawal, its error ends the whole job.
    """
    specs = list(dict.fromkeys(specs))
    with open_crew(not all(spec.quick for spec in specs)) as crew:
        plan = _plan(folder, specs, crew)
        progress, faults = Progress(plan), dict[RunSpec, str]()
        tasks_left = Counter(task.spec.whole for task in plan.tasks)
        for spec in specs:
            if not tasks_left[spec]:
                yield spec, _finish(folder, spec, guard)
        for task, fault in _perform_all(folder, plan, crew, guard, progress):
            with guard():
                progress.finish(task)
            tasks_left[spec := task.spec.whole] -= 1
            if fault:
                faults.setdefault(spec, fault)
            if not tasks_left[spec]:
                yield spec, faults.get(spec) or _finish(folder, spec, guard)


def _plan(folder: Path, specs: list[RunSpec], crew: Crew) -> Plan:
    """A run that can't even be planned has no task. Trying to finish it then gives the reason."""
    count, fits = windows_of(Benchmark(folder)), []
    for spec in specs:
        with suppress(BatonError):
            fits += runs.missing_fits(folder, spec)
    return plan_fits(fits, count, crew.hardware)


def _finish(folder: Path, spec: RunSpec, guard: Guard) -> str | None:
    try:
        runs.train(folder, spec, guard)
        runs.score(folder, spec, guard)
    except BatonError as error:
        # If a withdrawal is the cause, the guard says so.
        with guard():
            return str(error)
    return None


def _perform_all(folder: Path, plan: Plan, crew: Crew, guard: Guard, progress: Progress) -> Iterator[Outcome]:
    """A model of the user's own is fitted in this process, the only one that is sure to have its code."""
    spread = [task for task in plan.tasks if task.cost]
    little = sum(task.cost.on_cpu_s for task in spread if task.cost) < WORTH_PROCESSES_S
    if isinstance(crew, Processes) and (little or len(spread) < 2 or len(crew.workers()) < 2):
        spread = []
    yield from _spread(Path(folder).expanduser().absolute(), spread, crew, guard, progress)
    for task in plan.tasks:
        if task not in spread:
            yield task, _perform(folder, task, guard, share())


def _spread(folder: Path, tasks: list[Task], crew: Crew, guard: Guard, progress: Progress) -> Iterator[Outcome]:
    waiting, deaths = list(tasks), Counter[Task]()
    running: dict[Worker, tuple[Task, Future[tuple[str | None, str]]]] = {}
    last_seen: dict[bool, float] = {}
    while waiting or running:
        alive, now = crew.workers(), time.monotonic()
        last_seen |= {worker.share.gpu: now for worker in alive}
        kinds = {gpu for gpu, then in last_seen.items() if now - then < PATIENCE_S}
        for worker in alive:
            # A task that may have run out of memory is tried again with the machine to itself.
            retried = [task for task in waiting + _tasks(running) if deaths[task] and isinstance(crew, Processes)]
            if worker in running or (retried and running):
                continue
            suited = (
                task for task in retried or waiting if task.on_gpu == worker.share.gpu or task.on_gpu not in kinds
            )
            if task := next(suited, None):
                waiting.remove(task)
                running[worker] = task, crew.submit(worker, _perform_quietly, folder, task, guard, worker.share)
        if running:
            wait([future for _, future in running.values()], 1, FIRST_COMPLETED)
        else:
            time.sleep(1)
        with guard():
            progress.tick(_tasks(running))
        for worker, (task, future) in list(running.items()):
            if future.done() and not isinstance(future.exception(), BrokenExecutor):
                del running[worker]
                fault, messages = future.result()
                if messages:
                    say(messages.rstrip("\n"))
                yield task, fault
            elif future.done() or worker not in alive:
                del running[worker]
                future.cancel()
                deaths[task] += 1
                if deaths[task] < ATTEMPTS:
                    waiting.insert(0, task)
                else:
                    yield task, f"{task.spec.key} failed: its worker died {ATTEMPTS} times, perhaps for lack of memory"


def _tasks(running: dict[Worker, tuple[Task, Any]]) -> list[Task]:
    return [task for task, _ in running.values()]


def _perform(folder: Path, task: Task, guard: Guard, given: Share) -> str | None:
    """Whoever fits a run's last seed also scores it."""
    with limited_to(replace(given, gpu=given.gpu and not (task.cost and task.spec.quick))):
        try:
            runs.fit_seeds(folder, task.spec, task.seeds, guard)
            return None if runs.missing_fits(folder, task.spec.whole) else _finish(folder, task.spec.whole, guard)
        except BatonError as error:
            return str(error)


def _perform_quietly(folder: Path, task: Task, guard: Guard, given: Share) -> tuple[str | None, str]:
    """On a worker. Its messages go back to the user, and its progress bars are left out."""
    with _ONE_TASK, redirect_stderr(io.StringIO()) as messages:
        try:
            return _perform(folder, task, guard, given), messages.getvalue()
        except OSError:
            # A withdrawal takes files from under a reader.
            with guard():
                raise
