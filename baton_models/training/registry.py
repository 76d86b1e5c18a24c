"""What a model is: a `fit` that turns a `Job` into a `Fitted`, and a `predict` that uses it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

from baton_models.model_lookup import Declaration, find_declaration
from baton_models.schema.tasks import TASKS

if TYPE_CHECKING:
    import numpy as np

    from baton_models.spec import RunSpec
    from baton_models.training.examples import Examples

ALL_TASKS = (*TASKS, "multilabel")


@dataclass(frozen=True)
class Fitted:
    """All that a fit leaves behind. The model writes nothing itself."""

    files: dict[str, bytes]
    """By plain file name, in formats that load without running code: never a pickle."""
    chosen: dict[str, Any] = field(default_factory=dict)
    """What the fit selected or wants recorded, as JSON values."""

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name} ({len(content):,} bytes)" for name, content in self.files.items())
        return f"<Fitted: {sizes or 'no file'}; chosen: {', '.join(self.chosen) or 'nothing'}>"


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
class Model(Declaration):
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


def find_model(name: str) -> Model:
    return cast(Model, find_declaration(name))
