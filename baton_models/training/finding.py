"""Which stored run a user means by a model's name or a run's key."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from baton_models.schema.tasks import TASKS, input_set
from baton_models.spec import RunSpec
from baton_models.support.errors import UsageError
from baton_models.training.naming import run_name, windows_name
from baton_models.training.run_folder import stored_specs

USUAL = {"horizon": 3.0, "scheme": "cross_driver", "buffer": None, "multilabel": False, "folds": None, "fold": None}


def named_run(folder: Path, name: str, **given: Any) -> RunSpec:
    """The stored run that a model's name or a run's key means, on the windows that `given` chooses."""
    specs = stored_specs(folder)
    if not (named := runs_named(name, specs)):
        raise UsageError(f"{name} is no trained model or run. Runs:{_listed(specs)}")
    return plainest_run(name, specs, window_choice(given, named))


def runs_named(name: str, specs: Sequence[RunSpec]) -> list[RunSpec]:
    return [spec for spec in specs if name in (spec.key, spec.model)]


def window_choice(given: Mapping[str, Any], *sides: Sequence[RunSpec]) -> dict[str, Any]:
    """The windows that are meant, as `Benchmark.windows` takes them. Each side holds the runs that a name may mean.

    What is not `given` is the usual, unless the sides have only one other value in common.
    """
    choice = {}
    sides = tuple(side for side in sides if side)
    for name in ("task", *USUAL):
        common = set.intersection(*({spec.window_choice[name] for spec in side} for side in sides)) if sides else set()
        if given.get(name) is not None and given[name] is not False:
            choice[name] = given[name]
        elif len(common) == 1:
            choice[name] = next(iter(common))
        elif name == "task" and sides and not common:
            raise UsageError("the runs have no task in common")
        elif name == "task":
            raise UsageError(f"say with --task which task is meant: {', '.join(sorted(common) or TASKS)}")
        else:
            choice[name] = USUAL[name]
        sides = tuple([spec for spec in side if spec.window_choice[name] == choice[name]] for side in sides)
    return choice


def plainest_run(name: str, specs: Sequence[RunSpec], choice: Mapping[str, Any]) -> RunSpec:
    """A model's name means its plainest run on the chosen windows: default options first, then a full run."""
    named = runs_named(name, specs)
    fitting = [spec for spec in named if spec.window_choice == choice]
    if not fitting:
        fault = "has no run" if named else "is neither a file nor a run"
        raise UsageError(f"{name} {fault} on these windows: {windows_name(choice)}. Runs:{_listed(named or specs)}")
    least = min(map(_oddness, fitting))
    plainest = [spec for spec in fitting if _oddness(spec) == least]
    if len(plainest) > 1:
        raise UsageError(f"{name} has several runs; give one's key:{_listed(plainest)}")
    return plainest[0]


def _oddness(spec: RunSpec) -> tuple[bool, ...]:
    changed = bool(spec.options or spec.tuned) or spec.streams is not None or spec.inputs != input_set(spec.task)
    return changed, spec.sampling != "sampled", spec.quick


def _listed(specs: Sequence[RunSpec]) -> str:
    lines = (f"\n  {spec.key}  is  {run_name(spec)}" if spec.variant else f"\n  {spec.key}" for spec in specs)
    return "".join(lines) or " none; `baton train` makes them"
