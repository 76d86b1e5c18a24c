"""The three forms of a label, and the arrays that models and metrics use for each."""

from typing import Literal

import numpy as np
import polars as pl

from baton_models.support.errors import UsageError
from baton_models.tables import ACTIONS, RULES

Form = Literal["binary", "action", "multilabel"]

SCORE_COLUMNS: dict[Form, tuple[str, ...]] = {"binary": ("score",), "action": ACTIONS, "multilabel": RULES}
"""A table of predictions has `window_id` and these."""


def label_form(windows: pl.DataFrame) -> Form:
    require_columns(windows, "label")
    dtype = windows.schema["label"]
    return "binary" if dtype.is_numeric() or dtype == pl.Boolean else "multilabel" if dtype.is_nested() else "action"


def label_array(windows: pl.DataFrame) -> np.ndarray:
    """As torch's losses take them: float32 (n,) of 0 or 1, int64 (n,) places in ACTIONS, or float32 (n, rules)."""
    if label_form(windows) == "action":
        return windows["label"].cast(pl.Enum(ACTIONS)).to_physical().to_numpy().astype(np.int64)
    return windows["label"].to_numpy().astype(np.float32)


def require_columns(windows: pl.DataFrame, *names: str) -> None:
    if not isinstance(windows, pl.DataFrame):
        raise UsageError(f"windows are a Polars DataFrame, as `Benchmark.windows` gives, not {type(windows).__name__}")
    if lacking := [name for name in names if name not in windows]:
        raise UsageError(f"the windows lack {', '.join(lacking)}: keep the columns that `Benchmark.windows` gives")
    # Rounded up, a window's end would let in the grid point at that very instant.
    if rounded := [name for name in names if name.endswith("_s") and windows.schema[name] in (pl.Float16, pl.Float32)]:
        raise UsageError(f"the windows' {rounded[0]} has lost precision: keep it Float64, as `Benchmark.windows` does")
