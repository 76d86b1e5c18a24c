"""Scores as people read them: the table that training ends in, and the list of one model's metrics."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from tabulate import tabulate

from baton_models.schema.tasks import TASKS
from baton_models.spec import RunSpec
from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.support.files import read_table
from baton_models.support.wording import counted
from baton_models.training.naming import run_name, version_stamp
from baton_models.training.run_folder import RunFolder

WIDTH = 80
FEW_CONTRIBUTORS = 10
NULL = "null"

_LABEL = 18
_HEADLINES = {
    "auprc": {"auprc": "AUPRC", "event_auprc": "event AUPRC", "auroc": "AUROC", "base_rate": "base rate"},
    "macro_f1": {"macro_f1": "macro F1", "accuracy": "accuracy", "contributor_macro_f1_worst": "worst contributor"},
    "macro_ap": {"macro_ap": "macro AP", "contributor_macro_ap_worst": "worst contributor"},
}


def print_results(folder: Path, specs: Iterable[RunSpec]) -> None:
    """The test scores of those of the runs that have been scored, a table for each task."""

    info, groups = VersionFolder(folder).info(), dict[str, list[tuple["RunSpec", pl.DataFrame]]]()
    for spec in sorted(dict.fromkeys(specs), key=lambda spec: list(TASKS).index(spec.task)):
        if (run := RunFolder(folder, spec)).metrics.is_file() and not run.outdated():
            scores = read_table(run.metrics).filter(pl.col("seed").is_null(), part="test")
            groups.setdefault(f"{describe(spec.window_choice)}, inputs {spec.inputs}", []).append((spec, scores))
    if not groups:
        return
    print(f"{version_stamp(info)}: scores on the test part")
    cautions = [_print_group(title, runs, info) for title, runs in groups.items()]
    shown = [spec for runs in groups.values() for spec, _ in runs]
    print()
    if any(len(spec.seeds) > 1 for spec in shown):
        say("± is the deviation over seeds.")
    if any(spec.task != "action" for spec in shown):
        say("sampled is the paper's choice of windows; continuous is all of the driving.")
    if any(spec.quick for spec in shown):
        say("quick: one seed, no grid and a small model; not the protocol's result.")
    for line in dict.fromkeys(filter(None, cautions)):
        say(line)
    if info.simulated:
        say("The drives are simulated: these scores say nothing about real driving.")


def print_metrics(table: pl.DataFrame, columns: Sequence[str]) -> None:
    """A row per metric with its interval. The reason for a null is a numbered note, so that the rows stay short."""
    notes = list(dict.fromkeys(table["reason"].drop_nulls()))
    rows = [
        [
            row["metric"],
            *(_number(row[column], row["metric"]) for column in columns),
            _interval(row),
            f"({notes.index(row['reason']) + 1})" if row["reason"] else "",
        ]
        for row in table.iter_rows(named=True)
    ]
    _print_table(["metric", *columns, "95% interval", ""], rows)
    for number, note in enumerate(notes, 1):
        say(f"({number}) {note}")


def describe(choice: Mapping[str, Any]) -> str:
    """Windows that are named as `Benchmark.windows` takes them, in words."""
    if choice["task"] == "action":
        return f"{'multi-label ' if choice['multilabel'] else ''}action, {choice['scheme']}"
    buffer = None if choice["buffer"] is None else f"buffer {choice['buffer']:g} s"
    words = (choice["task"], f"horizon {choice['horizon']:g} s", buffer, choice["scheme"], choice.get("sampling"))
    return ", ".join(filter(None, words))


def caution(values: Mapping[str, float | None], info: VersionInfo) -> str:
    """A sentence for scores that rest on too little, or nothing."""
    contributors, events = values["contributors"] or 0, values.get("events")
    if events is not None and events < info.recipe.audit.min_events:
        held = f"{counted(contributors, 'contributor')} and {counted(events, 'event')}"
        return f"With {held} in test, the scores mean little."
    if contributors < FEW_CONTRIBUTORS:
        return f"With {counted(contributors, 'contributor')} in test, the scores mean little for other drivers."
    return ""


def say(text: str) -> None:
    print(textwrap.fill(text, WIDTH, break_long_words=False, break_on_hyphens=False))


def _print_group(title: str, runs: list[tuple[RunSpec, pl.DataFrame]], info: VersionInfo) -> str:
    """Print the runs on one kind of windows, and return the caution that they call for."""
    headline = next(name for name in _HEADLINES if name in runs[0][1]["metric"])
    columns, notes, sizes = _HEADLINES[headline], [], []
    first, *others = columns.values()
    print()
    say(title)
    for sampling in runs[0][1]["sampling"].unique(maintain_order=True):
        rows = []
        for spec, scores in runs:
            found = {row["metric"]: row for row in scores.iter_rows(named=True) if row["sampling"] == sampling}
            deviating = (headline, "event_auprc") if len(spec.seeds) > 1 else ()
            means = [_mean(found[name], name in deviating) for name in columns]
            rows.append([_label(spec), means[0], _interval(found[headline]) or NULL, *means[1:]])
            notes += [_note(found[name]) for name in columns if found[name]["reason"]]
            sizes.append({name: row["value"] for name, row in found.items()})
        if len({size["windows"] for size in sizes[-len(runs) :]}) > 1:
            notes.append("These runs could score different windows; `baton compare` takes those that two share.")
        print()
        _print_table([f"{sampling} windows" if sampling else "model", first, "95% interval", *others], rows, _LABEL)
    for note in dict.fromkeys(notes):
        say(note)
    warning = caution(min(sizes, key=lambda size: (size.get("events", 0), size["contributors"])), info)
    # Tasks share their contributors, but not their events.
    return warning.replace(" event", f" {runs[0][0].task} event")


def _label(spec: RunSpec) -> str:
    return run_name(spec.model_copy(update={"multilabel": False, "buffer_s": None}))  # the title has those two


def _note(row: Mapping[str, Any]) -> str:
    if row["value"] is not None:
        return row["reason"]
    return f"{NULL}: {row['reason']}" + (" in test" if row["reason"].endswith("window") else "")


def _mean(row: Mapping[str, Any], with_deviation: bool) -> str:
    if row["value"] is None:
        return NULL
    return f"{row['value']:.3f}" + (f" ±{row['std']:.3f}" if with_deviation else "")


def _interval(row: Mapping[str, Any]) -> str:
    return "" if row["low"] is None else f"{row['low']:.3f} to {row['high']:.3f}"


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
