"""Train and score baselines. Finished runs are not trained again."""

import contextlib
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from baton_assets.cli.options import HomeOption, VersionOrDir, open_home, owning_home, version_folder
from baton_assets.cli.results import print_results
from baton_assets.cli.window_options import Folds
from baton_assets.defs.assets.models import Training
from baton_assets.defs.launch import launcher
from baton_assets.training.running import DEFAULT_MODELS, default_tasks, train_each
from baton_models.loader.folds import fold_splits
from baton_models.runs import score
from baton_models.spec import RunSpec
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import UsageError
from baton_models.training.run_folder import current_specs
from baton_models.work.scheduling import plan_runs

app = typer.Typer()


@app.command()
def train(
    version: VersionOrDir,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Repeat for several. Default: base_rate, lr and xgboost.")
    ] = None,
    task: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="handover, takeover, anticipation or action. Default: the first two."),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="One seed and no grid; marked so in every result.")] = False,
    horizon: Annotated[float, typer.Option(metavar="SECONDS", help="How far ahead an event counts.")] = 3,
    scheme: Annotated[str, typer.Option(metavar="NAME", help="What is held out.")] = "cross_driver",
    sampling: Annotated[str, typer.Option(metavar="NAME", help="What to train on. Both are scored.")] = "sampled",
    inputs: Annotated[str | None, typer.Option(metavar="NAME", help="The input set. Default: the task's.")] = None,
    buffer: Annotated[float | None, typer.Option(metavar="SECONDS", help="Another anticipation buffer.")] = None,
    multilabel: Annotated[bool, typer.Option("--multilabel", help="The multi-label form of the action task.")] = False,
    option: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE", help="One of the model's own. Give it several times, and val chooses the value."
        ),
    ] = None,
    folds: Folds = None,
    seed: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Repeat for several. Default: 42, 123, 7.")
    ] = None,
    plan: Annotated[bool, typer.Option("--plan", help="List the work and estimate its time; fit nothing.")] = False,
    home: HomeOption = None,
) -> None:
    folder = version_folder(version, home)
    shared: dict[str, Any] = {
        "quick": quick,
        "horizon_s": horizon,
        "scheme": scheme,
        "sampling": sampling,
        "inputs": inputs,
    }
    shared |= {"folds": folds, "seeds": seed or (), **_options(option or ())}
    implied = ["action"] if multilabel else [] if buffer is None else ["anticipation"]
    specs = [
        RunSpec(model=name, task=one, buffer_s=buffer, multilabel=multilabel, **shared)
        for name in model or DEFAULT_MODELS
        for one in task or implied or default_tasks(name)
    ]
    info = VersionFolder(folder).info()
    if horizon not in info.recipe.windows.horizons_s and any(spec.task != "action" for spec in specs):
        known = ", ".join(f"{seconds:g}" for seconds in info.recipe.windows.horizons_s)
        raise UsageError(f"{info.name} has no horizon of {horizon:g} s: give --horizon with one of {known}")
    if folds:
        fold_splits(VersionFolder(folder).routes(), scheme, folds, info.recipe.splits)
    else:
        info.require_scheme(scheme)
    if plan:
        print("\n".join(plan_runs(folder, specs).lines()))
    elif not train_specs(folder, specs):
        raise typer.Exit(1)


def _options(texts: Sequence[str]) -> dict[str, dict[str, object]]:
    """As RunSpec takes them: an option with several values is tuned."""
    given: dict[str, list[object]] = {}
    for name, value in map(_option, texts):
        if value not in given.setdefault(name, []):
            given[name].append(value)
    return {
        "options": {name: values[0] for name, values in given.items() if len(values) == 1},
        "tuned": {name: values for name, values in given.items() if len(values) > 1},
    }


def _option(text: str) -> tuple[str, object]:
    """A value that reads as JSON, such as a number, is that; any other is text."""
    name, equals, value = text.partition("=")
    if not equals:
        raise UsageError(f"--option takes NAME=VALUE, not {text!r}")
    try:
        return name.strip(), json.loads(value)
    except ValueError:
        return name.strip(), value.strip()


def train_specs(folder: Path, specs: Sequence[RunSpec]) -> bool:
    """Train, score and print. Whether every run could be trained."""
    if home := owning_home(folder):
        with launcher(open_home(home)) as launch:
            faults = launch.run("train", folder.name, Training.of(specs))
    else:
        faults = train_each(folder, specs, contextlib.nullcontext)
        for spec in set(specs).intersection(current_specs(folder)):
            score(folder, spec)
    print_results(folder, specs)
    for fault in faults:
        print(f"baton: {fault}", file=sys.stderr)
    return not faults
