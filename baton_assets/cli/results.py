"""Scores as people read them: the table that training ends in, and the list of one model's metrics."""

import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
from tabulate import tabulate

from baton_assets.cli.options import Format
from baton_assets.cli.output import print_rows
from baton_models.metrics import presentation
from baton_models.metrics.presentation import HEADLINES, NULL, TITLES, interval_text, value_text
from baton_models.schema.tasks import TASKS
from baton_models.spec import RunSpec
from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.support.wording import counted
from baton_models.training.naming import run_name, scope_notes, version_caption, version_notes, windows_name
from baton_models.training.run_folder import RunFolder, samplings

if TYPE_CHECKING:
    from baton_models.analysis.sides import Side
    from baton_models.loader.benchmark import Benchmark

WIDTH = 80
_LABEL = 18


def print_results(folder: Path, specs: Iterable[RunSpec]) -> None:
    """The scores of those of the runs that have been scored, a table for each task."""
    info, groups = VersionFolder(folder).info(), dict[str, list[RunFolder]]()
    for spec in sorted(dict.fromkeys(specs), key=lambda spec: list(TASKS).index(spec.task)):
        if (run := RunFolder(folder, spec)).metrics.is_file() and not run.outdated():
            groups.setdefault(f"{windows_name(spec.window_choice)}, inputs {spec.inputs}", []).append(run)
    if not groups:
        return
    print(f"{version_caption(info)}: scores on the test part")
    cautions = [_print_group(title, runs, info) for title, runs in groups.items()]
    shown = [run for runs in groups.values() for run in runs]
    limits = [note for run in shown for note in version_notes(info, run.spec.window_choice)]
    folded = any(run.spec.folds for run in shown)
    notes = {
        "Choose between models by the val column, never by test.": not folded,
        "Over all folds, val and test hold the same drivers. To choose an option, repeat --option.": folded,
        presentation.OVER_SEEDS: any(len(run.spec.seeds) > 1 for run in shown),
        "sampled is the paper's choice of windows; continuous is all of the driving.": any(
            run.spec.task != "action" for run in shown
        ),
        presentation.QUICK: any(run.spec.quick for run in shown),
        presentation.OLDER_CODE: any(run.code_changed() for run in shown),
    }
    print()
    for line in dict.fromkeys(filter(None, [*filter(notes.get, notes), *cautions, *limits])):
        say(line)


def print_scores(
    table: pl.DataFrame,
    columns: Sequence[str],
    bench: "Benchmark",
    choice: Mapping[str, Any],
    sides: Mapping[str, "Side"],
    form: Format,
) -> None:
    """Every metric, with what it was measured on. CSV holds figures alone, and the rest goes to standard error."""
    info, values, test_windows = (
        bench.info,
        dict(table.select("metric", columns[0]).rows()),
        len(bench.windows(**choice)),
    )
    with redirect_stdout(sys.stdout if form == "table" else sys.stderr):
        say(f"{version_caption(info)}: scores on the test part")
        say(windows_name(choice))
        for name, side in sides.items():
            say(f"{name}: {side.name}, from {side.source}")
        if form == "table":
            print()
            print_metrics(table, columns)
        elif form == "csv":
            for (reason,), rows in table.drop_nulls("reason").group_by("reason", maintain_order=True):
                say(f"{rows['metric'][0]}{f' and {len(rows) - 1} more' if len(rows) > 1 else ''}: {reason}")
        notes = [note for side in sides.values() for note in side.notes]
        for note in dict.fromkeys([*notes, *scope_notes(info, choice, values, test_windows)]):
            say(note)
    if form == "csv":
        print_rows(table.columns[:-1], table.drop("reason").rows(), form)
    elif form == "json":
        about = {"version": info.name, "revision": info.revision, "simulated": info.simulated}
        about |= {name: value for name, value in choice.items() if name != "fold"}
        about |= {"subset": values["windows"] < test_windows, "own_recipe": info.recipe.own_choices}
        about |= {"unchecked": not all(side.checked for side in sides.values())}
        about |= {"shortcut": any(side.signs for side in sides.values())}
        if choice["task"] == "action":
            about |= {"horizon": None, "sampling": None}
        print_rows([*table.columns, *about], ([*row, *about.values()] for row in table.rows()), form)


def print_metrics(table: pl.DataFrame, columns: Sequence[str]) -> None:
    """A row per metric with its interval. The reason for a null is a numbered note, so that the rows stay short."""
    notes = list(dict.fromkeys(table["reason"].drop_nulls()))
    rows = [
        [
            row["metric"],
            *(_number(row[column], row["metric"]) for column in columns),
            "" if row["low"] is None else interval_text(row["low"], row["high"]),
            f"({notes.index(row['reason']) + 1})" if row["reason"] else "",
        ]
        for row in table.iter_rows(named=True)
    ]
    _print_table(["metric", *columns, "95% interval", ""], rows)
    for number, note in enumerate(notes, 1):
        say(f"({number}) {note}")


def say(text: str, to_stderr: bool = False) -> None:
    wrapped = textwrap.fill(text, WIDTH, break_long_words=False, break_on_hyphens=False)
    print(wrapped, file=sys.stderr if to_stderr else sys.stdout)


def _print_group(title: str, runs: list[RunFolder], info: VersionInfo) -> str:
    """Print the runs on one kind of windows, and return the caution that they call for."""
    task = runs[0].spec.task
    first = presentation.headline(task, runs[0].spec.multilabel)
    others = [name for name in HEADLINES[first][1:] if name != "base_rate"]
    others += [f"contributor_{first}_worst"] if task == "action" else []
    header = ["model", TITLES[first], "95% interval", *(TITLES.get(name, "worst driver") for name in others)]
    notes, tests = [], []
    print()
    say(title)
    for sampling in samplings(runs[0].spec):
        rows, own = [], [run.means(sampling, "test") for run in runs]
        for run, test in zip(runs, own, strict=True):
            deviating = (first, "event_auprc") if len(run.spec.seeds) > 1 else ()
            score, *more = (value_text(test[name], name in deviating) for name in (first, *others))
            interval, val = interval_text(test[first]["low"], test[first]["high"]), run.means(sampling, "val")[first]
            rows.append([_label(run), score, interval, *more, value_text(val)])
            notes += [_note(test[name]) for name in (first, *others) if test[name]["reason"]]
        if len({test["windows"]["value"] for test in own}) > 1:
            notes.append("These runs could score different windows; `baton compare` takes those that two share.")
        tests += [{name: row["value"] for name, row in test.items()} for test in own]
        print()
        if task != "action":
            rates = dict.fromkeys(value_text(test["base_rate"]) for test in own)
            say(f"{sampling} windows, base rate {' or '.join(rates)}")
        _print_table([*header, f"val {TITLES[first]}"], rows, _LABEL)
    for note in dict.fromkeys([*notes, *(_tuning(run) for run in runs if run.spec.tuned)]):
        say(note)
    least = min(tests, key=lambda test: (test.get("events", 0), test["contributors"]))
    return presentation.caution(least["contributors"], least.get("events"), info.recipe.audit.min_events, task)


def _label(run: RunFolder) -> str:
    in_title = {"multilabel": False, "buffer_s": None, "folds": None}
    return run_name(run.spec.model_copy(update=in_title), run.code_changed())


def _tuning(run: RunFolder) -> str:
    fits = [RunFolder(run.version, piece).fit_record(seed) for piece in run.spec.pieces for seed in run.spec.seeds]
    chosen = Counter(", ".join(f"{name}={value}" for name, value in fit["chosen"]["tuned"].items()) for fit in fits)
    counts = (f"{values} in {count} of {counted(len(fits), 'fit')}" for values, count in chosen.most_common())
    return f"{run.spec.model} chose on val: {'; '.join(counts)}."


def _note(row: Mapping[str, Any]) -> str:
    if row["value"] is not None:
        return row["reason"]
    return f"{NULL}: {row['reason']}" + (" in test" if row["reason"].endswith("window") else "")


def _number(value: float | None, metric: str) -> str:
    is_count = metric in ("windows", "positives", "events", "contributors") or metric.startswith("confusion_")
    return NULL if value is None else f"{value:,.0f}" if is_count else f"{value:.4f}"


def _print_table(header: Sequence[str], rows: Sequence[Sequence[str]], label_width: int | None = None) -> None:
    """Laid out whatever the terminal's width, so that no number is ever cut. Only a long label wraps."""

    sides = ["left", *["right"] * (len(header) - 1)]
    # As a row: tabulate pads a header, which would take the widest table past 80 columns.
    wrapping = {"maxcolwidths": [label_width], "break_long_words": False, "break_on_hyphens": False}
    table = tabulate([header, *rows], (), "plain", disable_numparse=True, colalign=sides, **wrapping)
    first, *others = table.splitlines()
    print(first, "-" * len(first), *others, sep="\n")
