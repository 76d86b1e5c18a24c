"""What a researcher needs: the schema, the loader, the baselines and the metrics."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from baton_models.loader.benchmark import Benchmark
    from baton_models.spec import RunSpec
    from baton_models.training.examples import Examples
    from baton_models.training.registry import Fitted, Job, Model

__all__ = ["Benchmark", "Examples", "Fitted", "Job", "Model", "RunSpec"]

# Imported on first use: the command line reads this package's light modules, and must start quickly.
_HOMES = {
    "Benchmark": "loader.benchmark",
    "Examples": "training.examples",
    "Fitted": "training.registry",
    "Job": "training.registry",
    "Model": "training.registry",
    "RunSpec": "spec",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
