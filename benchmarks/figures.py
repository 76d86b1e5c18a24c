"""What a benchmark reports, and the clocks that it uses."""

import resource
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    path: str
    """What was measured."""
    unit: str
    baton: float
    reference: float | None = None
    reference_name: str = ""
    target: str = ""
    lower_is_better: bool = True

    @property
    def gain(self) -> float | None:
        """How many times better than the reference."""
        if self.reference is None:
            return None
        return self.reference / self.baton if self.lower_is_better else self.baton / self.reference


@dataclass(frozen=True)
class Skipped:
    """A figure that this machine can't give."""

    path: str
    why: str
    target: str = ""


def wall_seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cpu_seconds(work: Callable[[], object]) -> float:
    """User and system time of all threads, and of the child processes that `work` waited for."""

    def used() -> float:
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    start = used()
    work()
    return used() - start
