"""One side of a comparison: a stored run or a file of predictions, with what must be said beside its scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from baton_models.loader.benchmark import Benchmark
from baton_models.loader.predictions import scored_file
from baton_models.loader.shortcuts import shortcut_signs
from baton_models.metrics.presentation import OLDER_CODE, QUICK, TITLES, excludes_zero
from baton_models.runs import scored_seeds
from baton_models.spec import RunSpec
from baton_models.training.model_code import fitted_code
from baton_models.training.naming import version_notes
from baton_models.training.run_folder import RunFolder

UNCHECKED = "unchecked: Baton did not see these scores being made, so they may use the list of windows."


@dataclass(frozen=True)
class Side:
    name: str
    source: str
    """A run's key, or a file's path."""
    seeds: list[pl.DataFrame]
    """For each seed, the val and test windows with their scores."""
    notes: Sequence[str] = ()
    checked: bool = True
    """Each score is known to depend on its own window alone."""
    signs: Sequence[str] = ()
    """Of a shortcut, in scores that are not checked."""

    def may_win(self, sampling: str) -> bool:
        """On `sampled`, the spacing of the windows can be used without leaving a sign."""
        return self.checked or (sampling == "continuous" and not self.signs)


def run_side(bench: Benchmark, spec: RunSpec, sampling: str, beside: Benchmark | None = None) -> Side:
    """`beside` is the version that the comparison is on, if the run may be of another."""
    run, seeds = RunFolder(bench.folder.path, spec), scored_seeds(bench.folder.path, spec, sampling)
    notes = [note for note, holds in ((QUICK, spec.quick), (OLDER_CODE, run.code_changed())) if holds]
    name = run.name
    if beside and beside.folder != bench.folder:
        name += f" on {bench.info.name}"
        said = version_notes(beside.info, spec.window_choice)
        notes += [f"Of {name}: {note}" for note in version_notes(bench.info, spec.window_choice) if note not in said]
    # Baton 0.2.0 recorded no outside model's code, and did not check its scores either.
    if fitted_code(run.record()):
        return Side(name, spec.key, seeds, notes)
    return _unchecked(bench, name, spec.key, seeds, notes)


def file_side(bench: Benchmark, path: Path, choice: Mapping[str, Any], **options: Any) -> Side:
    """`options` are those of `scored_file`."""
    return _unchecked(bench, path.name, str(path), [scored_file(bench, dict(choice), path, **options)], [])


def _unchecked(bench: Benchmark, name: str, source: str, seeds: list[pl.DataFrame], notes: list[str]) -> Side:
    if seeds[0]["task"][0] == "action":
        return Side(name, source, seeds, notes)
    signs = shortcut_signs(bench.folder, bench.info.recipe.windows, seeds[0].filter(part="test"))
    found = [f"Sign of a shortcut in {name}: {sign[0].lower()}{sign[1:]}" for sign in signs]
    return Side(f"{name} (unchecked)", source, seeds, [*notes, UNCHECKED, *found], False, signs)


def verdict(row: Mapping[str, Any], a: Side, b: Side, sampling: str, names: Sequence[str] = "ab") -> str:
    """What one row of a paired comparison shows, in a sentence."""
    start = f"On {TITLES[row['metric']]}"
    if row["low"] is None:
        return f"{start}, the two can't be told apart here ({row['reason']})."
    if not excludes_zero(row["low"], row["high"]):
        return f"{start}, the interval includes 0: the difference can't be told from chance."
    name, leader = (names[0], a) if row["low"] > 0 else (names[1], b)
    if leader.may_win(sampling):
        return f"{start}, {name} is better: the interval excludes 0."
    if leader.signs:
        return f"{start}, {name} scores higher, but shows a sign of a shortcut: no winner is named."
    return (
        f"{start}, {name} scores higher, but is unchecked, and the spacing of sampled windows gives their labels "
        "away: no winner is named. Compare them with --sampling continuous."
    )
