"""The options that several models share, and checks of the values that users give them."""

from collections.abc import Collection
from typing import Any

import numpy as np

from baton_models.spec import RunSpec
from baton_models.store.feature_tables import STEP_S
from baton_models.support.errors import UsageError
from baton_models.training.examples import Examples
from baton_models.training.shared import remembered

MAX_CONTEXT_S = 120


def number(spec: RunSpec, name: str, low: float, high: float, whole: bool = False) -> Any:
    """The option's value, which must lie within the bounds. None if it is not set."""
    value = spec.settings.get(name)
    if value is not None and (type(value) not in ((int,) if whole else (int, float)) or not low <= value <= high):
        raise UsageError(f"{name} is a {'whole ' * whole}number from {low:g} to {high:g}, not {value!r}")
    return value


def choice(spec: RunSpec, name: str, among: Collection[str]) -> str | None:
    """The option's value, which must be one of these. None if it is not set."""
    value = spec.settings.get(name)
    if value not in (None, *among):
        raise UsageError(f"{name} is one of {', '.join(among)}, not {value!r}")
    return value


def given_numbers(spec: RunSpec, bounds: dict[str, tuple[float, float]]) -> dict[str, Any]:
    """Those of these options that are set. One whose bounds are both `int` takes whole numbers only."""
    values = {
        name: number(spec, name, low, high, whole=isinstance(low, int) and isinstance(high, int))
        for name, (low, high) in bounds.items()
    }
    return {name: value for name, value in values.items() if value is not None}


def context_s(spec: RunSpec) -> float | None:
    return number(spec, "context_s", STEP_S, MAX_CONTEXT_S)


def statistics(examples: Examples) -> np.ndarray:
    """The window's statistics and, with the option `context_s`, the same over that many seconds."""
    if not (span_s := context_s(examples.spec)):
        return examples.statistics
    longer = remembered(examples, "long statistics", lambda: examples.statistics_over(span_s))
    return np.hstack([examples.statistics, longer])
