"""The risk along a new drive. It is decoded, gridded and scored by the code that made the model's training windows."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
from tqdm import tqdm

from baton_assets.protocol.events import find_events
from baton_assets.protocol.grid import can_streams, grid_at
from baton_assets.protocol.quality import assess
from baton_assets.protocol.resampling import grid_times
from baton_assets.protocol.stretches import by_flags, find_stretches, stretch_table
from baton_assets.protocol.windows import Clock, continuous_ends
from baton_assets.recordings.decode import decode
from baton_assets.recordings.discovery import find
from baton_assets.recordings.source import RecordingError, Source
from baton_models.analysis.alarm import Alarm, require_usable, run_alarm
from baton_models.loader.benchmark import Benchmark
from baton_models.runs import StoredModel, load_model
from baton_models.schema.channels import STREAMS
from baton_models.schema.tasks import TASKS
from baton_models.spec import RunSpec
from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.support.errors import UsageError
from baton_models.support.files import read_table, write_table
from baton_models.tables import TABLES
from baton_models.training.feature_digest import features_read
from baton_models.training.finding import named_run

BUDGET = 5.0
COLUMNS = {"recording": pl.String, "end_s": pl.Float64, "score": pl.Float64, "risk": pl.Float64, "alarm": pl.Int8}
_ROUTE = "new"


@dataclass(frozen=True)
class Drive:
    name: str
    table: pl.DataFrame
    """COLUMNS, with a row for each instant at which the task's event could happen next."""
    lacking: list[str]
    """The model's channels that the recording has no value of."""
    notes: list[str]
    event_s: list[float]
    """When the task's events did happen. They are found with hindsight, and no score depends on them."""
    simulated: bool


@dataclass(frozen=True)
class Predicted:
    info: VersionInfo
    spec: RunSpec
    alarm: Alarm
    drives: list[Drive] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """Why each recording that is not among `drives` could not be scored."""

    @property
    def table(self) -> pl.DataFrame:
        return pl.concat([pl.DataFrame(schema=COLUMNS), *(drive.table for drive in self.drives)])


def predict(
    version: str | os.PathLike[str],
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    model: str | RunSpec,
    task: str | None = None,
    budget: float = BUDGET,
    seed: int | None = None,
    car: str | None = None,
    columns: Path | None = None,
) -> Predicted:
    """Score every recording under `paths` with a trained run of a version's folder. Nothing of them is kept.

    `model` is a model's name, a run's key or a RunSpec. `budget` is in false alarms an hour. `car` and `columns` are
    as for `baton ingest`.
    """
    bench = Benchmark(version)
    spec = named_run(bench.folder.path, model, task=task) if isinstance(model, str) else model
    require_usable(bench, spec)
    if spec.folds and spec.fold is None:
        raise UsageError(f"{spec.key} has a model for each fold: train one without --folds to predict with")
    stored = load_model(bench.folder.path, spec, seed)
    if features := features_read(stored.record):
        raise UsageError(f"{spec.key} reads {', '.join(features)}, and a new drive is scored on its signals alone")
    paths = [Path(path).expanduser() for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if absent := [path for path in paths if not path.exists()]:
        raise UsageError(f"{absent[0]}: no such file or folder")
    result = Predicted(bench.info, spec, run_alarm(bench.folder.path, spec, seed, budget))
    found = {path: find(path, car, columns) for path in paths}
    result.faults.extend(f"{path}: no recording is there" for path in paths if not found[path])
    sources = list({(source.path, source.name): source for own in found.values() for source in own}.values())
    for source, name in zip(tqdm(sources, unit="drive", leave=False, disable=None), _names(sources), strict=True):
        try:
            with tempfile.TemporaryDirectory() as scratch:
                result.drives.append(_drive(source, name, Path(scratch), result, stored))
        except RecordingError as error:
            result.faults.append(str(error))
    return result


def _names(sources: list[Source]) -> list[str]:
    counts = Counter(source.name for source in sources)
    return [source.name if counts[source.name] == 1 else f"{source.name} in {source.path}" for source in sources]


def _drive(source: Source, name: str, scratch: Path, result: Predicted, model: StoredModel) -> Drive:
    """`scratch` becomes a version's folder with this one route, so that the model reads it as it read its own."""
    recipe, spec, folder = result.info.recipe, model.spec, VersionFolder(scratch / "version")
    decoded = decode(source, scratch, pl.thread_pool_size())
    streams = {stream: read_table(scratch / f"{stream}.parquet") for stream in STREAMS}
    stretches = find_stretches(streams["vehicle_dynamics"], recipe.signals)
    rules = recipe.quality.model_copy(update={"min_duration_s": recipe.windows.length_s})
    if faults := assess(streams, stretches, decoded.vehicle_model, rules, decoded.bad_values).faults:
        raise RecordingError(f"{source.path}: {'; '.join(faults)}")
    spans = stretch_table(stretches, recipe.signals)
    grid = grid_at(streams | can_streams(scratch, recipe), grid_times(spans, recipe.signals), recipe)
    tables = {"stretches": spans, "grid": grid, "forecast": read_table(scratch / "forecast.parquet")}
    for kind, rows in tables.items():
        write_table(folder.file(kind, _ROUTE), rows)
    about = {"route_id": _ROUTE, "contributor_id": _ROUTE, "vehicle_model": decoded.vehicle_model}
    write_table(folder.path / "routes.parquet", pl.DataFrame([about], TABLES["routes"].schema))
    folder.write_info(result.info)

    task = TASKS[spec.task]
    end_s = continuous_ends(by_flags(stretches, recipe.events.flags), task.event == "takeover", 0, recipe.windows)
    same = {"version": result.info.name, "task": spec.task, "horizon_s": spec.horizon_s, "sampling": "continuous"}
    windows = pl.DataFrame({"end_s": end_s}).with_columns(
        *(pl.lit(value).alias(column) for column, value in (same | about | {"part": "test"}).items()),
        window_id=Clock(_ROUTE, decoded.origin_s).window_id(pl.lit(f"{task.code}{spec.horizon_s:g}c")),
        label=pl.lit(0, pl.Int8),
    )
    scores = model.predict(Benchmark(folder.path), windows.drop("vehicle_model"))
    table = pl.DataFrame({"end_s": end_s, "score": scores, "risk": result.alarm.risk(scores)}).fill_nan(None)
    table = table.with_columns(recording=pl.lit(name), alarm=pl.col("score") > result.alarm.threshold)
    state = "assisted" if task.event == "takeover" else "manual"
    notes = [*decoded.notes, *([] if len(end_s) else [f"it has no {state} driving after its first window"])]
    lacking = [channel for channel in model.record["channels"] if not grid[channel].count()]
    event_s = find_events(_ROUTE, stretches, recipe.events).filter(kind=task.event)["time_s"].to_list()
    return Drive(name, table.select(*COLUMNS).cast(pl.Schema(COLUMNS)), lacking, notes, event_s, source.simulated)
