"""A user's own rows in a study: a model that is trained like the others, or a file of predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from baton_models.analysis.sides import Side, file_side
from baton_models.loader.benchmark import Benchmark
from baton_models.loader.predictions import read_window_ids
from baton_models.spec import RunSpec
from baton_models.studies.catalogue import Line, Study
from baton_models.studies.cells import Cell
from baton_models.tables import SCHEMES
from baton_models.training.registry import find_model
from baton_models.training.run_folder import samplings

_OF_WINDOWS = ("task", "horizon_s", "scheme", "buffer_s", "multilabel")


def with_own_rows(study: Study, names: Sequence[str]) -> Study:
    """Each name is a file's path or a model's name. A row that the study has already is not repeated."""
    rows = {row.label: row for row in study.rows}
    for name in dict.fromkeys(names):
        for row in _rows(study, name):
            taken = row.label in rows and rows[row.label].file != row.file
            label = f"{row.label}, {len(rows) + 1}" if taken else row.label
            rows.setdefault(label, replace(row, label=label))
    return replace(study, rows=tuple(rows.values()))


def _rows(study: Study, name: str) -> Iterator[Line]:
    """One for each kind of windows that the study's own rows choose, such as each scheme."""
    kinds: list[dict[str, Any]] = []
    for row in study.rows:
        if (kind := {key: row.choices[key] for key in _OF_WINDOWS if key in row.choices}) not in kinds:
            kinds.append(kind)
    if (file := Path(name)).is_file():
        # A window's id does not say which scheme a file was made for, so it is taken to be the usual one.
        usual = next(kind for kind in kinds if kind.get("scheme", SCHEMES[0]) == SCHEMES[0])
        yield Line(f"{file.name} (unchecked)", usual, file=file)
        return
    tasks = find_model(name).tasks
    for kind in kinds:
        label = f"{name}, {kind['scheme']}" if "scheme" in kind else name
        own = ("action",) * ("multilabel" in tasks) if kind.get("multilabel") else tasks
        yield Line(label, kind | {"model": name}, own or ("none",))


def file_sides(bench: Benchmark, cell: Cell) -> dict[str, Side]:
    """The file's scores for a cell, under each sampling whose test windows it has."""
    assert cell.row.file
    spec = RunSpec.stored(cell.row.choices | cell.column.choices | {"model": ""})
    given, sides = read_window_ids(cell.row.file).implode(), {}
    if spec.scheme in bench.info.unusable_schemes or spec.horizon_s not in bench.info.recipe.windows.horizons_s:
        return {}
    for sampling in samplings(spec):
        choice: dict[str, Any] = spec.window_choice | {"sampling": sampling}
        if bench.windows(part="test", **choice)["window_id"].is_in(given).any():
            sides[sampling] = file_side(bench, cell.row.file, choice, mixed=True)
    return sides
