"""What names a run: a model, a task, and every choice that changes its result."""

import hashlib
import itertools
import json
import math
import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator

from baton_models.model_lookup import find_declaration
from baton_models.schema.channels import STREAMS
from baton_models.schema.tasks import INPUT_SETS, input_set
from baton_models.support.errors import UsageError
from baton_models.tables import SAMPLINGS, SCHEMES

SEEDS = (42, 123, 7)
MAX_CANDIDATES = 1000


class _Choices(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    model: str
    task: str
    inputs: str | None = None
    """The input set; the task's default is filled in."""
    horizon_s: float = Field(3.0, gt=0)
    scheme: Literal[SCHEMES] = "cross_driver"  # type: ignore[valid-type]
    sampling: Literal[SAMPLINGS] = "sampled"  # type: ignore[valid-type]
    """The sampling that is trained and tuned on. Both are scored."""
    quick: bool = False
    seeds: tuple[Annotated[int, Field(ge=0, lt=2**31)], ...] = ()
    """The protocol's three are filled in, or its first for a quick run."""
    buffer_s: float | None = Field(None, ge=0)
    """An anticipation buffer other than the recipe's."""
    multilabel: bool = False
    streams: tuple[Literal[tuple(STREAMS)], ...] | None = None  # type: ignore[valid-type]
    """Narrows the input set to these streams. Routes that have none of them are left out."""
    options: dict[str, JsonValue] = {}
    """Values for the options that the model declares."""
    tuned: dict[str, list[JsonValue]] = {}
    """Several values for some options. Each fit tries every combination, and keeps the best on its val part."""
    folds: int | None = Field(None, ge=2, le=1000)
    """Cross-validates over the scheme's groups, in this many folds."""
    fold: int | None = Field(None, ge=0)
    """One of those folds, counted from 0. It is a piece of the run, with fits of its own."""

    @model_validator(mode="after")
    def _fill(self) -> "_Choices":
        """Spell out the defaults, so that two ways to ask for one run are equal."""
        if self.buffer_s is not None and self.task != "anticipation":
            raise ValueError("only the anticipation task has a buffer")
        if self.multilabel and self.task != "action":
            raise ValueError("only the action task has a multi-label form")
        if self.fold is not None and self.fold >= (self.folds or 0):
            raise ValueError("fold counts from 0 to one less than folds")
        filled = vars(self)
        filled["inputs"] = input_set(self.task, self.inputs)
        filled["seeds"] = tuple(dict.fromkeys(self.seeds)) or self._usual_seeds
        if self.streams is not None:
            filled["streams"] = tuple(name for name in STREAMS if name in self.streams)
        if self.task == "action":
            filled.update(horizon_s=3.0, sampling="sampled")
        return self

    @property
    def _usual_seeds(self) -> tuple[int, ...]:
        return SEEDS[:1] if self.quick else SEEDS


class RunSpec(_Choices):
    """Raises UsageError for a run that the protocol or the model refuses."""

    def __init__(self, **choices: Any) -> None:
        try:
            super().__init__(**choices)
        except ValidationError as error:
            raise UsageError("; ".join(map(_fault, error.errors()))) from None
        model = find_declaration(self.model)
        if ("multilabel" if self.multilabel else self.task) not in model.tasks:
            raise UsageError(f"{self.model} is a model for {', '.join(model.tasks)} only")
        if unknown := sorted({*self.options, *self.tuned} - model.options.keys()):
            raise UsageError(f"{self.model} has no option {unknown[0]!r}; it has {', '.join(model.options) or 'none'}")
        if odd := [name for name, values in self.tuned.items() if not values or name in self.options]:
            raise UsageError(f"give the option {odd[0]} one value in options, or its candidates in tuned")
        if math.prod(map(len, self.tuned.values())) > MAX_CANDIDATES:
            raise UsageError(f"a run tries at most {MAX_CANDIDATES} combinations of options")
        vars(self)["options"] = {name: value for name, value in self.options.items() if value != model.options[name]}
        if model.inputs:
            if choices.get("inputs") not in (None, model.inputs):
                raise UsageError(f"{self.model} reads the input set {model.inputs} and no other")
            vars(self)["inputs"] = input_set(self.task, model.inputs)
        if self.streams and not self.channels:
            raise UsageError(f"{self.inputs} holds no channel of {', '.join(self.streams)}")

    @classmethod
    def stored(cls, choices: dict[str, Any]) -> "RunSpec":
        """A spec that was read from a file. Its model is not imported: a file must not choose what code runs."""
        return cls.model_construct(**dict(_Choices.model_validate(choices)))

    def __hash__(self) -> int:
        return hash(self.key)

    @property
    def channels(self) -> list[str]:
        streams = STREAMS if self.streams is None else self.streams
        chosen = {channel.name for stream in streams for channel in STREAMS[stream]}
        return [name for name in INPUT_SETS[input_set(self.task, self.inputs)] if name in chosen]

    @property
    def settings(self) -> dict[str, Any]:
        """The model's options, as this run sets them."""
        return {**find_declaration(self.model).options, **self.options}

    @property
    def needs(self) -> tuple[str, ...]:
        """What the run reads besides signals."""
        needs = find_declaration(self.model).needs
        return tuple(dict.fromkeys(need for candidate in self.candidates for need in needs(candidate)))

    @property
    def candidates(self) -> list["RunSpec"]:
        """The run with each combination of its tuned options. Without any, it is the only one."""
        combinations = itertools.product(*self.tuned.values())
        return [self.with_options(dict(zip(self.tuned, values, strict=True))) for values in combinations]

    def with_options(self, options: dict[str, Any]) -> "RunSpec":
        return self.model_copy(update={"options": self.options | options, "tuned": {}})

    @property
    def pieces(self) -> list["RunSpec"]:
        """What is fitted: each fold of a cross-validated run, and any other run itself."""
        if self.folds is None or self.fold is not None:
            return [self]
        return [self.model_copy(update={"fold": fold}) for fold in range(self.folds)]

    @property
    def whole(self) -> "RunSpec":
        """The run that this is a fold of, or else itself."""
        return self.model_copy(update={"fold": None})

    @property
    def window_choice(self) -> dict[str, Any]:
        """The run's windows as `Benchmark.windows` takes them, but for the part and the sampling."""
        choice = {"task": self.task, "horizon": self.horizon_s, "scheme": self.scheme}
        return choice | {"buffer": self.buffer_s, "multilabel": self.multilabel, "folds": self.folds, "fold": self.fold}

    @property
    def variant(self) -> str | None:
        """The unusual choices in words, or None."""
        words = [
            *(["multi-label"] if self.multilabel else []),
            *([] if self.buffer_s is None else [f"buffer {self.buffer_s:g} s"]),
            *([] if self.folds is None else [f"{self.folds} folds"]),
            *([] if self.streams is None else [f"streams {'+'.join(self.streams) or 'none'}"]),
            *([] if self.seeds == self._usual_seeds else [f"seeds {'+'.join(map(str, self.seeds))}"]),
            *(f"{name}={value}" for name, value in sorted(self.options.items())),
            *(f"{name}={' or '.join(map(str, values))}" for name, values in sorted(self.tuned.items())),
        ]
        return ", ".join(words) or None

    @property
    def key(self) -> str:
        """The run's folder within `runs`. Choices that it can't spell out go into a closing digest."""
        if self.fold is not None:
            return f"{self.whole.key}/fold-{self.fold}"
        name = re.sub(r"[^a-z0-9_]", "_", self.model.lower())[-40:]
        windows = [] if self.task == "action" else [f"h{self.horizon_s:g}", self.sampling]
        words = [name, self.task, str(self.inputs), self.scheme, *windows, *(["quick"] if self.quick else [])]
        if self.variant or name != self.model:
            # Without the unused choices that Baton 0.2.0 lacked, so that its runs keep their keys.
            choices = self.model_dump(exclude={name for name in ("tuned", "folds", "fold") if not getattr(self, name)})
            words.append(hashlib.sha256(json.dumps(choices, sort_keys=True).encode()).hexdigest()[:8])
        return "-".join(words)


def _fault(error: Any) -> str:
    if not error["loc"]:
        return error["msg"].removeprefix("Value error, ")
    return f"{error['loc'][0]}: {error['msg']}"
