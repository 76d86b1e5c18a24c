"""Compare two models on identical test windows: A less B, with a paired 95% interval.

A run's key brings its own task, horizon and scheme.
"""

from pathlib import Path
from typing import Annotated, Any

import typer

from baton_assets.cli.commands.evaluate import TASK_HELP, Buffer, Horizon, Multilabel, Sampling, Scheme, Subset, report
from baton_assets.cli.options import FormatOption, HomeOption, VersionOrDir, version_folder
from baton_assets.cli.results import describe, say
from baton_models.loader.benchmark import Benchmark
from baton_models.loader.predictions import scored_file
from baton_models.metrics import comparison
from baton_models.runs import scored_seeds, stored_specs
from baton_models.schema.tasks import TASKS, input_set
from baton_models.spec import RunSpec
from baton_models.support.errors import UsageError

app = typer.Typer()

_SIDE = "A trained model's name, a run's key, or a file of predictions."


@app.command()
def compare(
    version: VersionOrDir,
    a: Annotated[str, typer.Argument(metavar="A", help=_SIDE)],
    b: Annotated[str, typer.Argument(metavar="B", help=_SIDE)],
    task: Annotated[str | None, typer.Option(metavar="NAME", help=f"{TASK_HELP} Default: that of the runs.")] = None,
    sampling: Sampling = "sampled",
    horizon: Horizon = 3,
    scheme: Scheme = "cross_driver",
    buffer: Buffer = None,
    multilabel: Multilabel = False,
    subset: Subset = False,
    form: FormatOption = "table",
    home: HomeOption = None,
) -> None:

    bench = Benchmark(version_folder(version, home))
    specs = stored_specs(bench.folder.path)
    choice: dict[str, Any] = {"task": task, "horizon": horizon, "scheme": scheme}
    choice |= {"buffer": buffer, "multilabel": multilabel, "folds": None, "fold": None}
    for spec in specs:
        if spec.key in (a, b):
            choice = spec.window_choice | {"task": choice["task"] or spec.task}
    choice["task"] = choice["task"] or _common_task((a, b), specs)
    sides = [_side(name, specs, choice) for name in (a, b)]
    choice["sampling"] = "sampled" if choice["task"] == "action" else sampling
    table = comparison.compare(
        *(
            [scored_file(bench, choice, side, subset=subset)]
            if isinstance(side, Path)
            else scored_seeds(bench.folder.path, side, choice["sampling"])
            for side in sides
        )
    )
    sources = dict(zip("ab", map(_title, sides), strict=True))
    report(table, ["a", "b", "difference"], bench.info, choice, len(bench.windows(**choice)), sources, form)
    if form == "table":
        say(_verdict(table.row(0, named=True)))


def _title(side: RunSpec | Path) -> str:
    return str(side) if isinstance(side, Path) else side.key + (" (quick, so not the protocol's result)" * side.quick)


def _common_task(names: tuple[str, str], specs: list[RunSpec]) -> str:
    trained = [tasks for name in names if (tasks := {spec.task for spec in specs if spec.model == name})]
    common = set.intersection(*trained) if trained else set()
    if len(common) != 1:
        raise UsageError(f"say with --task what to compare them on: {', '.join(sorted(common) or TASKS)}")
    return common.pop()


def _side(name: str, specs: list[RunSpec], choice: dict[str, Any]) -> RunSpec | Path:
    """A model's name means its plainest run on the chosen windows: a full one before a quick one."""
    named = [spec for spec in specs if name in (spec.key, spec.model)]
    if not named and Path(name).is_file():
        return Path(name)
    fitting = [spec for spec in named if spec.window_choice == choice]
    if not fitting:
        keys = "".join(f"\n  {spec.key}" for spec in named or specs) or " none; `baton train` makes them"
        raise UsageError(
            f"{name} is neither a file nor a run on these windows: {describe(choice)}. Trained runs:{keys}"
        )
    least = min(map(_oddness, fitting))
    plainest = [spec for spec in fitting if _oddness(spec) == least]
    if len(plainest) > 1:
        raise UsageError(f"{name} has several runs; give one's key:" + "".join(f"\n  {spec.key}" for spec in plainest))
    return plainest[0]


def _oddness(spec: RunSpec) -> tuple[bool, ...]:
    changed = bool(spec.options) or spec.streams is not None or spec.inputs != input_set(spec.task)
    return changed, spec.sampling != "sampled", spec.quick


def _verdict(headline: dict[str, Any]) -> str:
    metric = headline["metric"]
    if headline["low"] is None:
        return f"On {metric}, the two can't be told apart here ({headline['reason']})."
    if headline["low"] <= 0 <= headline["high"]:
        return f"On {metric}, the interval includes 0: neither is shown to be better."
    return f"On {metric}, {'a' if headline['low'] > 0 else 'b'} is better: the interval excludes 0."
