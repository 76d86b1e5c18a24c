"""Check the action rules against people who can't see them."""

import sys
from itertools import combinations
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from baton_assets.annotation.agreement import agreement, between, known_clips, read_answers
from baton_assets.annotation.kit import build_kit, send_kit
from baton_assets.cli.options import FormatOption, HomeOption, VersionOrDir, version_folder
from baton_assets.cli.output import print_rows
from baton_assets.cli.results import print_metrics, say
from baton_assets.release.outputs import outside
from baton_assets.video.blur_boxes import read_box_rows
from baton_models.loader.benchmark import Benchmark
from baton_models.store.folder import VersionFolder
from baton_models.tables import ACTIONS
from baton_models.training.naming import version_caption

app = typer.Typer(no_args_is_help=True)


@app.command()
def draw(
    version: VersionOrDir,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder outside the home, to send.")] = None,
    clips: Annotated[int, typer.Option(min=1, max=5000, help="How many clips to draw.")] = 500,
    seed: Annotated[int, typer.Option(min=0, help="The same seed draws the same clips.")] = 42,
    video: Annotated[
        bool, typer.Option(help="Show blurred road video, and draw only where there is some; or only traces.")
    ] = True,
    patches: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV of boxes that blurring missed, as `baton blur` takes.")
    ] = None,
    sign_off: Annotated[
        str | None, typer.Option(metavar="CODE", help="The spot check's code, which lets video go to --out.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Draw a class-balanced set of clips onto an offline page that holds no label, and print the page's path."""

    folder, boxes = VersionFolder(version_folder(version, home)), read_box_rows(patches) if patches else []
    copy = outside(out) if out else None
    kit = build_kit(folder, clips, seed, video, boxes)
    sent = copy if copy and send_kit(kit, copy, sign_off) else None
    print((sent or kit.path) / "index.html")
    counts = ", ".join(f"{action} {len(kit.drawn.filter(label=action))}" for action in ACTIONS)
    notes = [f"Drew {len(kit.drawn)} clips of {version_caption(folder.info())}: {counts}."]
    if len(kit.drawn) < clips:
        having = " with road video" if video else ""
        notes.append(f"That is fewer than {clips}: too few windows{having} lie apart from each other.")
    if sign_off and not kit.is_signed_off(sign_off):
        notes.append(f"{sign_off} is not the code of this kit's spot check: it is mistyped, or the clips have changed.")
    if video and not sent:
        notes.append(f"Nothing leaves the home until you sign off the blurring. Look through\n  {kit.spot_check}")
        notes.append(f"and run the same command again with {'' if out else '--out DIR '}--sign-off {kit.code}")
    elif not sent:
        notes.append("To send it, draw again with --out DIR, so that a withdrawal's receipt lists the copy.")
    print("\n".join(notes), file=sys.stderr)
    if (copy or sign_off) and not kit.is_signed_off(sign_off):
        raise typer.Exit(1)


@app.command()
def score(
    version: VersionOrDir,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="The returned answers, a file a person.")],
    form: FormatOption = "table",
    home: HomeOption = None,
) -> None:
    """Agreement, Cohen's kappa and per-class F1: of each file with the rules, and of each two files."""

    bench = Benchmark(version_folder(version, home))
    known = known_clips(bench)
    answers = {str(file): read_answers(file, known, bench) for file in files}
    pairs = {("the rules", name): one.judged for name, one in answers.items()}
    pairs |= {(a, b): between(answers[a], answers[b]) for a, b in combinations(answers, 2)}
    tables = {pair: agreement(judged) for pair, judged in pairs.items() if len(judged)}
    for first, second in (pair for pair in pairs if pair not in tables):
        print(f"{first} and {second} are not compared: no clip has an action in both.", file=sys.stderr)
    for name, one in answers.items():
        left_out = {"unsure": one.unsure, "unanswered": one.unanswered, "no longer in the version": one.withdrawn}
        if counts := ", ".join(f"{count} {why}" for why, count in left_out.items() if count):
            print(f"{name}: left out: {counts}.", file=sys.stderr)
    if form != "table":
        about = (bench.info.name, bench.info.revision, bench.info.simulated)
        columns = ("version", "revision", "simulated", "first", "second", "metric", "value", "low", "high", "reason")
        print_rows(columns, ((*about, *pair, *row) for pair, table in tables.items() for row in table.rows()), form)
        return
    for (first, second), table in tables.items():
        print(f"{version_caption(bench.info)}: {second} against {first}, on {len(pairs[first, second])} clips\n")
        _print_agreement(table, first)
    say("The draw is balanced over the rules' classes, so these are not the rates of everyday driving.")


def _print_agreement(table: pl.DataFrame, first: str) -> None:

    print_metrics(table.filter(~table["metric"].str.contains("^(confusion_|clips)")), ["value"])
    values = dict(table.select("metric", "value").rows())
    rows = [
        [f"{number} {label}", *(int(values[f"confusion_{label}_as_{answer}"]) for answer in ACTIONS)]
        for number, label in enumerate(ACTIONS, 1)
    ]
    print()
    print_rows([f"{first} ↓", *map(str, range(1, len(ACTIONS) + 1))], rows)
    print()
