"""What a researcher needs: the schema, the loader, the baselines and the metrics."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from baton_models.benchmark import Benchmark
    from baton_models.examples import Examples
    from baton_models.registry import Fitted, Job, Model
    from baton_models.spec import RunSpec

__all__ = ["Benchmark", "Examples", "Fitted", "Job", "Model", "RunSpec"]

# Imported on first use: the command line reads this package's light modules, and must start quickly.
_HOMES = {
    "Benchmark": "benchmark",
    "Examples": "examples",
    "Fitted": "registry",
    "Job": "registry",
    "Model": "registry",
    "RunSpec": "spec",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
