"""List a trained model's worst misses and false alarms, and the inputs that matter most to it."""

import shlex
import sys
from contextlib import redirect_stdout
from typing import Annotated, Literal

import polars as pl
import typer

from baton_assets.cli.options import FormatOption, HomeOption, VersionOrDir, version_folder
from baton_assets.cli.output import print_rows
from baton_assets.cli.results import say
from baton_assets.cli.window_options import Budget, Folds, Horizon, ModelName, Scheme, Task
from baton_models.analysis.alarm import require_usable
from baton_models.analysis.errors import find_errors, fold_alarms
from baton_models.analysis.importance import channel_importance
from baton_models.loader.benchmark import Benchmark
from baton_models.runs import load_model, scored_seed
from baton_models.spec import RunSpec
from baton_models.support.wording import counted
from baton_models.training.finding import named_run
from baton_models.training.naming import run_name, version_caption, version_notes, windows_name

app = typer.Typer()


@app.command()
def errors(
    version: VersionOrDir,
    model: ModelName,
    task: Task = None,
    top: Annotated[int, typer.Option(metavar="N", min=1, help="How many of each kind, and of the inputs.")] = 10,
    budget: Budget = None,
    part: Annotated[
        Literal["val", "test"], typer.Option(help="Look at val while you still change the model.")
    ] = "test",
    horizon: Horizon = None,
    scheme: Scheme = None,
    folds: Folds = None,
    inputs: Annotated[bool, typer.Option(help="Rank the inputs, which runs the model once for each channel.")] = True,
    form: FormatOption = "table",
    home: HomeOption = None,
) -> None:
    bench = Benchmark(version_folder(version, home))
    spec = named_run(bench.folder.path, model, task=task, horizon=horizon, scheme=scheme, folds=folds)
    require_usable(bench, spec)
    scored = scored_seed(bench.folder.path, spec, "continuous")
    alarms, own = fold_alarms(scored, budget), scored.filter(part=part)
    found = find_errors(own, alarms)
    worst = found.filter(pl.int_range(pl.len()).over("kind") < top)
    if form != "table":
        print_rows(("kind", "window_id", "score"), worst.select("kind", "window_id", "score").rows(), form)
    with redirect_stdout(sys.stdout if form == "table" else sys.stderr):
        say(f"{version_caption(bench.info)}: {run_name(spec)}, seed {spec.seeds[0]}, on the {part} part")
        say(windows_name(spec.window_choice | {"sampling": "continuous"}))
        first = next(iter(alarms.values()))
        threshold = "its fold's threshold" if spec.folds else f"{first.threshold:.4g}"
        say(f"A score above {threshold} alarms: {first.rule}.")
        events = own.filter(label=1).n_unique(["route_id", "event_s", "^fold$"])
        missed, false = (len(found.filter(kind=kind)) for kind in ("miss", "false_alarm"))
        say(f"It misses {missed:,} of {counted(events, 'event')}, with {counted(false, 'false alarm')}.")
        if form == "table" and len(worst):
            print()
            shown = worst.select("kind", "window_id", pl.col("score").round(4), "subtype")
            print_rows(shown.columns, shown.rows())
        if len(worst):
            words = ["baton", "show", version, worst["window_id"][0], "--model", spec.key]
            words += [*(["--budget", f"{budget:g}"] if budget is not None else []), *(["--home", home] if home else [])]
            print(f"\nTo see one, with the threshold drawn:\n{shlex.join(map(str, words))}")
        if inputs:
            _print_inputs(bench, spec.pieces[0], own.filter(fold=0) if spec.folds else own, top)
        for note in version_notes(bench.info, spec.window_choice):
            say(note)


def _print_inputs(bench: Benchmark, piece: RunSpec, windows: pl.DataFrame, top: int) -> None:
    if windows["label"].n_unique() < 2:
        return
    ranked = channel_importance(bench, load_model(bench.folder.path, piece), windows)
    print()
    if (mattering := ranked.filter(pl.col("auprc_drop") > 0).head(top)).is_empty():
        say("No signal channel matters to it: shifting any of them in time costs no AUPRC.")
        return
    of = "a draw of fold 0's windows" if piece.folds else "a draw of these windows"
    say(f"The inputs that matter most. On {of}, AUPRC is {ranked['auprc'][0]:.3f}; shifting a channel in time costs:")
    print_rows(("channel", "AUPRC lost"), mattering.select("channel", pl.col("auprc_drop").round(3)).rows())
