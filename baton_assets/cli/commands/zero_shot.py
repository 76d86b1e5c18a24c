"""Score a vision-language model on a fixed draw of windows. A stopped run resumes."""

from typing import Annotated, Any

import polars as pl
import typer

from baton_assets.cli.options import FormatOption, HomeOption, VersionArgument, open_home
from baton_assets.cli.output import print_rows
from baton_assets.cli.results import say
from baton_assets.defs.launch import launcher
from baton_assets.home.versions import require_published
from baton_assets.zero_shot.request import KEY_VARIABLE, TASKS, Request
from baton_assets.zero_shot.scoring import MAX_UNPARSED_SHARE
from baton_models.metrics.presentation import HEADLINES, TITLES, headline
from baton_models.support.errors import BatonError

app = typer.Typer()


@app.command("zero-shot")
def zero_shot(
    version: VersionArgument,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="A model on Hugging Face, a model's folder, or the endpoint's model.")
    ],
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="The first N windows of each draw.")] = None,
    task: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="action, handover or takeover. Default: all three.")
    ] = None,
    inputs: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="road, cabin, both or full. Default: all that are allowed.")
    ] = None,
    endpoint: Annotated[
        str | None, typer.Option(metavar="URL", help=f"An OpenAI-compatible base URL. Its key is in {KEY_VARIABLE}.")
    ] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="CAMERA", help="road or cabin: its frames may go to the endpoint, unblurred."),
    ] = None,
    form: FormatOption = "table",
    home: HomeOption = None,
) -> None:
    tasks = tuple(task or TASKS)
    request = Request(model, tasks, tuple(inputs or ()), limit, endpoint, tuple(allow or ()))
    opened = open_home(home)
    require_published(opened, version)

    with launcher(opened) as running:
        result = running.run("zero_shot", version, request)
    if form == "table":
        _print_scores(result.scores)
    else:
        print_rows(result.scores.columns, result.scores.iter_rows(), form)
    if faults := list(dict.fromkeys(result.outcome.faults)):
        raise BatonError(
            "\n  ".join(["some questions are unanswered; the same command asks just those:", *faults[:10]])
        )


def _print_scores(scores: pl.DataFrame) -> None:

    about = scores.row(0, named=True)
    simulated = ", simulated" if about["simulated"] else ""
    say(f"{about['version']}, revision {about['revision']}{simulated}: {about['model']}, zero-shot")
    for (task,), own in scores.group_by("task", maintain_order=True):
        metrics = [name for name in HEADLINES[headline(task)] if name in own["metric"]]
        windows = "" if task == "action" else ", horizon 3 s, sampled"
        print(f"\n{task}{windows}: {own['drawn'][0]} windows drawn\n")
        first, *others = (TITLES[name] for name in metrics)
        rows = [_line(row, metrics) for _, row in own.group_by("inputs", maintain_order=True)]
        print_rows(["inputs", first, "95% interval", *others, "scored", "unparsed", "no frames"], rows)
    notes = {
        f"* Over {MAX_UNPARSED_SHARE:.0%} of the answers were refusals or not parsed.": scores["starred"].any(),
        "† Leaks: the text holds signals that define the action.": scores["leaks"].any(),
        "§ The endpoint refused temperature 0, so its answers can vary.": scores["default_temperature"].any(),
        "‡ Incomplete: some questions are unanswered.": scores["unanswered"].sum(),
        f"Only the first {about['limit']} windows of each draw; not the protocol's result.": about["limit"],
        "No test route has video, so the draw is from every part; not the protocol's result.": about["part"] == "all",
        "The drives are simulated: these scores say nothing about real driving.": simulated,
    }
    reasons = scores.filter(scores["metric"].is_in(["auprc", "macro_f1"]))["reason"].drop_nulls()
    print()
    for note in [*(f"null: {reason}" for reason in dict.fromkeys(reasons)), *filter(notes.get, notes)]:
        say(note)


def _line(row: pl.DataFrame, metrics: list[str]) -> list[Any]:
    found = {one["metric"]: one for one in row.iter_rows(named=True)}
    head = found[metrics[0]]
    marks = "*" * head["starred"] + "†" * head["leaks"] + "‡" * bool(head["unanswered"])
    marks += "§" * head["default_temperature"]
    first, *others = ("null" if found[name]["value"] is None else f"{found[name]['value']:.3f}" for name in metrics)
    interval = "null" if head["low"] is None else f"{head['low']:.3f} to {head['high']:.3f}"
    return [head["inputs"] + marks, first, interval, *others, head["parsed"], head["unparsed"], head["no_frames"]]
