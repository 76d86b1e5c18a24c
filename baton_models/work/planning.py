"""Turning runs into tasks, giving each to the CPU or a GPU, and adding up how long all will take."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from baton_models.model_lookup import baseline_names
from baton_models.spec import RunSpec
from baton_models.support.wording import counted
from baton_models.training.registry import find_model
from baton_models.work.costs import Cost, WindowCount, cost, world_cost


@dataclass(frozen=True)
class Hardware:
    cores: int
    gpus: int
    machines: int = 1
    """The workers of a cluster."""

    def __str__(self) -> str:
        return counted(self.cores, "core") + (f" and {counted(self.gpus, 'GPU')}" if self.gpus else "")


@dataclass(frozen=True)
class Task:
    """Some seeds of a run, or of one fold of it, which one worker fits."""

    spec: RunSpec
    seeds: tuple[int, ...]
    cost: Cost | None
    """None for a model of the user's own."""
    on_gpu: bool = False

    def seconds(self, hardware: Hardware) -> float:
        """If it had the hardware to itself."""
        if not self.cost:
            return 0
        cores = min(self.cost.cores, hardware.cores / hardware.machines)
        return self.cost.on_gpu_s if self.on_gpu else self.cost.on_cpu_s / cores


@dataclass(frozen=True)
class Plan:
    tasks: Sequence[Task]
    """In the order in which they start."""
    hardware: Hardware
    faults: Sequence[str] = ()
    """Why some runs can't be trained, such as a missing extra. They are not among the tasks."""

    @property
    def seconds(self) -> float:
        """The cores and the GPUs work at the same time, so the slower side decides."""
        known = [(task.cost, task.on_gpu) for task in self.tasks if task.cost]
        cpu_s = sum(one.on_cpu_s for one, on_gpu in known if not on_gpu) / self.hardware.cores
        gpu_s = sum(one.on_gpu_s for one, on_gpu in known if on_gpu) / max(self.hardware.gpus, 1)
        return max(cpu_s, gpu_s, *(task.seconds(self.hardware) for task in self.tasks))

    def summary(self) -> str:
        if not self.tasks:
            return "Nothing is left to fit."
        runs, fits = {task.spec.whole for task in self.tasks}, sum(len(task.seeds) for task in self.tasks)
        work = f"{counted(len(runs), 'run')} to train, {counted(fits, 'fit')} in all"
        unknown = ", ".join(dict.fromkeys(task.spec.model for task in self.tasks if not task.cost))
        if not any(task.cost for task in self.tasks):
            return f"{work}. The time of {unknown} is not known."
        besides = f", and the time of {unknown}, which is not known" if unknown else ""
        guess = " The GPU's speed is a guess." if any(task.on_gpu for task in self.tasks) else ""
        return f"{work}: about {duration(self.seconds)} on {self.hardware}{besides}.{guess}"

    def left_out(self) -> list[str]:
        return [f"Some runs are left out: {fault}" for fault in self.faults]

    def lines(self) -> list[str]:
        """Each task with the time that it would take alone, and then the summary."""
        width = max((len(task.spec.key) for task in self.tasks), default=0)
        rows = [
            f"{task.spec.key:<{width}}  {counted(len(task.seeds), 'seed'):>8}  "
            + (f"{'GPU' if task.on_gpu else 'CPU'}  {duration(task.seconds(self.hardware)):>10}" if task.cost else "")
            for task in self.tasks
        ]
        return [*(row.rstrip() for row in rows), self.summary(), *self.left_out()]


def plan_fits(fits: Iterable[tuple[RunSpec, int]], count: WindowCount, hardware: Hardware) -> Plan:
    """A run's seeds stay together and share their inputs, unless a cluster has more workers than there are runs."""
    seeds_of: dict[RunSpec, list[int]] = {}
    for spec, seed in dict.fromkeys(fits):
        seeds_of.setdefault(spec, []).append(seed)
    tasks, worlds = [], set()
    for spec, seeds in seeds_of.items():
        apart = hardware.machines > len(seeds_of) and find_model(spec.model).seeded
        for own in [(seed,) for seed in seeds] if apart else [tuple(seeds)]:
            total = None
            for candidate in spec.candidates if spec.model in baseline_names() else ():
                total = cost(candidate, len(own), count) + (total or Cost())
                if world := world_cost(candidate, count):
                    total += Cost(needs_gpu=world[1].needs_gpu) if world[0] in worlds else world[1]
                    worlds.add(world[0])
            tasks.append(Task(spec, own, total, bool(hardware.gpus and total and total.needs_gpu)))
    return _balanced(Plan(tasks, hardware)) if hardware.gpus else Plan(tasks, hardware)


def _balanced(plan: Plan) -> Plan:
    """Move trees to the GPUs, the costliest first, where that brings the end nearer."""
    movable = [
        (task.cost.on_cpu_s, place) for place, task in enumerate(plan.tasks) if task.cost and not task.spec.quick
    ]
    for _, place in sorted(movable, reverse=True):
        tasks = list(plan.tasks)
        tasks[place] = replace(tasks[place], on_gpu=True)
        if (moved := replace(plan, tasks=tasks)).seconds < plan.seconds:
            plan = moved
    return plan


def duration(seconds: float) -> str:
    """`40 s`, `12 min`, `3.5 h`, `6 days`."""
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 6000:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 72 * 3600 else f"{seconds / 86400:,.0f} days"
