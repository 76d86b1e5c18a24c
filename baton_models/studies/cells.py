"""A study's cells: the run that each one names, and why a version may not hold it."""

from dataclasses import dataclass

from baton_models.loader.benchmark import Benchmark
from baton_models.schema.recipe import Recipe
from baton_models.spec import RunSpec
from baton_models.store.feature_tables import VIDEO_KINDS, kind
from baton_models.studies.catalogue import Line, Study
from baton_models.support.errors import BatonError
from baton_models.training.examples import run_benchmark
from baton_models.training.registry import find_model


@dataclass(frozen=True)
class Cell:
    row: Line
    column: Line

    def spec(self, bench: Benchmark | None, quick: bool, variants: tuple[str, ...] = ()) -> RunSpec:
        """The recipe's own buffer goes unnamed, so that the run is shared with `baton train`.

        `variants` are full names of features, for a version that has several of a kind. Without a version, the
        recipe is the protocol's.
        """
        choices = self.row.choices | self.column.choices
        defaults, options = find_model(choices["model"]).options, dict(choices.get("options", {}))
        if self.row.encoder:
            variants = (*variants, *_encoded_by(self.row.encoder, bench))
        if variants and (names := options.get("features", defaults.get("features"))):
            chosen = {kind(name): name for name in variants}
            options["features"] = ",".join(chosen.get(name, name) for name in names.split(","))
        if choices.get("buffer_s") == (bench.info.recipe if bench else Recipe()).windows.anticipation_buffer_s:
            del choices["buffer_s"]
        return RunSpec(**choices | {"options": options} | ({"quick": True, "seeds": ()} if quick else {}))


def _encoded_by(encoder: str, bench: Benchmark | None) -> list[str]:
    """Each camera's feature by this encoder. One with the paper's view of the frame has a longer name, and wins."""
    names, has = [f"{camera}.{encoder}" for camera in VIDEO_KINDS], bench.features() if bench else []
    return [max((one for one in has if one.startswith(name)), default=name) for name in names]


def cells(study: Study) -> list[Cell]:
    every = (
        Cell(row, column)
        for row in study.rows
        for column in study.columns
        if not row.columns or column.label in row.columns
    )
    return [
        cell
        for cell in every
        if not cell.row.tasks or (cell.row.choices | cell.column.choices)["task"] in cell.row.tasks
    ]


def lacking(bench: Benchmark, spec: RunSpec) -> str | None:
    """What the version lacks for this run, or None. A lack leaves the cell out, and is no failure."""
    if spec.scheme in bench.info.unusable_schemes:
        return f"the version can't be split by {spec.scheme}"
    if spec.task != "action" and spec.horizon_s not in bench.info.recipe.windows.horizons_s:
        return f"the version has no horizon of {spec.horizon_s:g} s"
    model, has = find_model(spec.model), {"forecast", *bench.features(), *map(kind, bench.features())}
    if absent := [need for need in model.needs(spec) if need not in has]:
        return f"the version has no {' or '.join(absent)} feature"
    # Several variants of a feature are a question for the user, which this call raises.
    for need in set(model.needs(spec)) - {"forecast"}:
        bench.feature_routes(need)
    try:
        own = run_benchmark(bench, spec)
    except BatonError as error:
        return str(error)
    if len(own.routes) < len(bench.routes):
        for part in ("train", "test") if model.learns else ("test",):
            if own.windows(part=part, **spec.window_choice)["label"].n_unique() < 2:
                return f"the routes that have what it reads hold no {part} windows of two classes"
    return None
