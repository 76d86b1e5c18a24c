"""Telling the user how much of a long job is done, and how long the rest will take."""

import sys
import time
from collections.abc import Iterable
from dataclasses import replace

from tqdm import tqdm

from baton_models.support.wording import counted
from baton_models.work.planning import Plan, Task, duration

QUIET_S = 60
"""A job that is expected to end sooner is not announced. A longer one speaks at least this often."""


class Progress:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.left = plan, list(plan.tasks)
        self.started = self.spoken = time.monotonic()
        self.pace = 1.0
        """How many times longer than planned the finished tasks took."""
        self.seconds_left, self.estimated = plan.seconds, self.started
        if plan.seconds >= QUIET_S:
            say(plan.summary())

    def finish(self, task: Task) -> None:
        self.left.remove(task)
        self.estimated, rest_s = time.monotonic(), replace(self.plan, tasks=self.left).seconds
        # The plan keeps some weight, so that the first few tasks don't swing the estimate.
        trust_s = self.plan.seconds / 4 + 1
        self.pace = (self.estimated - self.started + trust_s) / (self.plan.seconds - rest_s + trust_s)
        self.seconds_left = rest_s * self.pace
        if self.left and self.estimated - self.started + self.seconds_left >= QUIET_S:
            self._report(f"Finished {task.spec.key}")

    def tick(self, running: Iterable[Task]) -> None:
        if time.monotonic() - self.spoken >= QUIET_S:
            self._report(
                f"Fitting {', '.join(dict.fromkeys(task.spec.key for task in running)) or 'nothing: no worker'}"
            )

    def _report(self, news: str) -> None:
        self.spoken = time.monotonic()
        every, left = (sum(len(task.seeds) for task in tasks) for tasks in (self.plan.tasks, self.left))
        seconds = self.seconds_left - (self.spoken - self.estimated)
        outlook = f"about {duration(seconds)} left" if seconds > 0 else "the rest takes longer than estimated"
        say(f"{every - left} of {counted(every, 'fit')} in {duration(self.spoken - self.started)}, {outlook}. {news}")


def say(text: str) -> None:
    tqdm.write(text, sys.stderr)
