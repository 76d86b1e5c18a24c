"""What a model is, and how its name finds it.

A model is a module of `baton_models.baselines` with a `MODEL`, an entry point in the group `baton.models`, or any
`package.module:name`. It is imported only when asked for, so listing the names needs no torch.
"""

import importlib.metadata
import pkgutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from baton_models.schema.tasks import TASKS
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.extras import needs_extra

if TYPE_CHECKING:
    import numpy as np

    from baton_models.spec import RunSpec
    from baton_models.training.examples import Examples

ENTRY_POINTS = "baton.models"
ALL_TASKS = (*TASKS, "multilabel")


@dataclass(frozen=True)
class Fitted:
    """All that a fit leaves behind. The model writes nothing itself."""

    files: dict[str, bytes]
    """By plain file name, in formats that load without running code: never a pickle."""
    chosen: dict[str, Any] = field(default_factory=dict)
    """What the fit selected or wants recorded, as JSON values."""


@dataclass(frozen=True)
class Job:
    """What a fit is given. It never sees the test part."""

    spec: "RunSpec"
    seed: int
    train: "Examples"
    val: "Examples"
    """It may be empty, or hold one class."""
    checkpoint: bytes | None = None
    """What `save_checkpoint` last got, if an earlier attempt at this fit was cut short."""
    save_checkpoint: Callable[[bytes], None] = lambda _: None
    once: Callable[[str, Callable[[], Fitted]], Fitted] = lambda _, compute: compute()
    """`once(name, compute)` shares a result with all seeds and runs of the version. The name must say all that the
    result depends on, such as by a digest of its inputs."""


@dataclass(frozen=True, eq=False)
class Model:
    fit: Callable[[Job], Fitted]
    predict: Callable[[Fitted, "Examples"], "np.ndarray"]
    """Scores in the windows' order: (n,) for a transition, else a column for each action or rule."""
    tasks: tuple[str, ...] = ALL_TASKS
    inputs: str | None = None
    """The one input set that it reads, if the run has no say in that."""
    needs: Callable[["RunSpec"], tuple[str, ...]] = lambda _: ()
    """What it reads besides signals: `forecast`, or the name of a feature. Routes that lack one are left out."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The options that a run may set, with their defaults."""
    seeded: bool = True
    """False if the seed changes nothing, so that one fit serves every seed."""
    learns: bool = True
    """False if it needs no training window."""
    abstains: bool = False
    """True if it scores NaN where it has nothing to read. Those windows are left out of its runs."""
    fit_seeds: Callable[[Sequence[Job]], Iterable[Fitted]] | None = None
    """Gives what `fit` would for each of several jobs that differ only in their seed, but sooner."""


def baseline_names() -> list[str]:
    modules = pkgutil.iter_modules([str(Path(__file__).parents[1] / "baselines")])
    return sorted(module.name for module in modules)


def model_names() -> list[str]:
    return sorted({*baseline_names(), *importlib.metadata.entry_points(group=ENTRY_POINTS).names})


def find_model(name: str) -> Model:
    target = _target(name)
    try:
        with needs_extra("neural") if name in baseline_names() else nullcontext():
            model = pkgutil.resolve_name(target)
    except ModuleNotFoundError as error:
        raise UsageError(f"model {name} needs the module {error.name}: it is not installed or here") from None
    except (AttributeError, ValueError) as error:
        if isinstance(error, BatonError):
            raise
        raise UsageError(f"model {name} can't be loaded: {error}") from None
    if not isinstance(model, Model):
        raise UsageError(f"{target} is a {type(model).__name__}, not a baton_models.Model")
    return model


def model_module(name: str) -> str:
    return _target(name).partition(":")[0]


def _target(name: str) -> str:
    if name in baseline_names():
        return f"baton_models.baselines.{name}:MODEL"
    if ":" in name:
        # `python` finds a module in the working directory, and people expect the same of a command.
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        return name
    for entry_point in importlib.metadata.entry_points(group=ENTRY_POINTS, name=name):
        return entry_point.value
    raise UsageError(f"unknown model {name!r}; choose from {', '.join(model_names())}, or give package.module:name")
