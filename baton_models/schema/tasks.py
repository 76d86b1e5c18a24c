"""The protocol's input sets and tasks, each declared once. Windows, checks, releases and docs derive from these."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from baton_models.schema.channels import CHANNELS, Channel, Group
from baton_models.support.errors import UsageError

Kind = Literal["handover", "takeover"]
Trigger = Literal["brake", "gas", "steering", "system"]

WITHHELD: dict[str, tuple[Group, ...]] = {
    "full": (),
    "leak_safe": ("automation",),
    "anticipation_safe": ("automation", "override"),
    "rule_free": ("rule",),
    "no_dms": ("automation", "dms"),
}
"""An input set holds every channel that is in none of these groups."""


def input_sets(channels: Iterable[Channel]) -> dict[str, tuple[str, ...]]:
    groups = {channel.name: set(channel.groups) for channel in channels}
    return {name: tuple(one for one in groups if groups[one].isdisjoint(out)) for name, out in WITHHELD.items()}


INPUT_SETS = input_sets(CHANNELS.values())
"""Of the protocol's channels. A version's own sets are in its catalogue."""


@dataclass(frozen=True)
class Task:
    question: str
    inputs: tuple[str, ...]
    """The input sets that the task accepts, its default first."""
    forbidden: tuple[Group, ...] = ()
    """The groups that would give its label away. The audit holds `inputs` against these."""
    event: Kind | None = None
    """The kind of event that it predicts; None for the action task."""
    code: str = ""
    """The capital letters that stand for it in a window's id."""
    before_onset: bool = False
    """Its positive windows end before the driver has begun to act."""


_LEAK_SAFE = ("leak_safe", "anticipation_safe", "no_dms")

TASKS: dict[str, Task] = {
    "handover": Task("Will the driver hand control to the car?", _LEAK_SAFE, ("automation",), "handover", "H"),
    "takeover": Task("Will the driver take control back?", _LEAK_SAFE, ("automation",), "takeover", "T"),
    "anticipation": Task(
        "Will the driver take control back, judged before they touch a control?",
        ("anticipation_safe",),
        ("automation", "override"),
        "takeover",
        "A",
        before_onset=True,
    ),
    "action": Task("What did the car do in the window?", ("full", "rule_free", *_LEAK_SAFE)),
}


def input_set(task: str, inputs: str | None = None, tasks: Mapping[str, Task] = TASKS) -> str:
    """The name of the input set to use: the task's default, or `inputs` if the task accepts it."""
    if task not in tasks:
        raise UsageError(f"unknown task {task!r}; choose from {', '.join(tasks)}")
    accepted = tasks[task].inputs
    if inputs is not None and inputs not in accepted:
        why = "would give its label away" if inputs in WITHHELD else "is not an input set"
        raise UsageError(f"{task}: {inputs!r} {why}; choose from {', '.join(accepted)}")
    return inputs or accepted[0]
