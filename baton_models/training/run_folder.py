"""The layout of a stored run, in a version's folder.

runs/KEY/seed-N/fit.json               what the fit chose, and as "stamp", the digest of what it was fitted on
runs/KEY/seed-N/model/…                the model's own files
runs/KEY/seed-N/SAMPLING.parquet       predictions for val and test, as `baton evaluate` takes them
runs/KEY/run.json                      written once every seed is there
runs/KEY/metrics.parquet

A cross-validated run has its seeds in runs/KEY/fold-K/, beside that fold's splits.parquet.
A seed's folder appears whole, by one rename.
"""

import json
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from baton_models.spec import RunSpec
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import BatonError
from baton_models.support.files import atomic, read_table, scratch_folder, write_table, write_text
from baton_models.tables import SAMPLINGS
from baton_models.training.feature_digest import changed_features
from baton_models.training.model_code import code_changed
from baton_models.training.naming import run_name
from baton_models.training.registry import Fitted


def samplings(spec: RunSpec) -> tuple[str, ...]:
    """What a run is scored on. Action windows have one sampling."""
    return SAMPLINGS[:1] if spec.task == "action" else SAMPLINGS


def stored_specs(folder: Path, skip_damaged: bool = False) -> list[RunSpec]:
    """The finished runs of a version, outdated ones too."""
    specs = []
    for file in sorted(VersionFolder(Path(folder).expanduser()).runs.glob("*/run.json")):
        with suppress(Exception) if skip_damaged else nullcontext():
            specs += [RunSpec.stored(record["spec"])] if (record := _read_json(file)) else []
    return specs


def current_specs(folder: Path) -> list[RunSpec]:
    """The finished runs whose scores may be shown."""
    return [spec for spec in stored_specs(folder) if not RunFolder(folder, spec).outdated()]


def drop_outdated_scores(folder: Path) -> None:
    """For readers that take the files as they lie, such as SQL. The fits stay until they are trained again."""
    runs = [run for spec in stored_specs(folder) if (run := RunFolder(folder, spec)).outdated()]
    for run in runs:
        run.metrics.unlink(missing_ok=True)
    for table in sorted(VersionFolder(folder).runs.glob("studies/*.parquet")):
        if {run.spec.key for run in runs} & set(read_table(table, ["run"])["run"]):
            for suffix in (".tex", ".md", ".parquet"):
                table.with_suffix(suffix).unlink(missing_ok=True)


@dataclass(frozen=True)
class RunFolder:
    version: Path
    spec: RunSpec

    def __post_init__(self) -> None:
        object.__setattr__(self, "version", Path(self.version).expanduser())

    @property
    def path(self) -> Path:
        return VersionFolder(self.version).runs / self.spec.key

    @property
    def metrics(self) -> Path:
        return self._record.with_name("metrics.parquet")

    @property
    def _record(self) -> Path:
        return VersionFolder(self.version).runs / self.spec.whole.key / "run.json"

    def record(self) -> dict[str, Any]:
        """run.json, or nothing if the run is not finished."""
        return _read_json(self._record)

    def outdated(self) -> str | None:
        """Why the run can't be used as the version now is, or None."""
        return self._fault(self.record())

    def finished(self) -> dict[str, Any]:
        """run.json of a run that is fit to use."""
        if fault := self._fault(record := self.record()):
            raise BatonError(fault)
        return record

    def code_changed(self) -> bool:
        """The model has been edited or upgraded since the fit. The run's scores are still shown, with a mark."""
        return bool(record := self.record()) and code_changed(record)

    @property
    def name(self) -> str:
        """For a row of a table."""
        return run_name(self.spec, older_code=self.code_changed())

    def _fault(self, record: dict[str, Any]) -> str | None:
        folder, key = VersionFolder(self.version), self.spec.key
        info = folder.info()
        if not record:
            return f"{info.name} has no finished run {key}: train it first"
        if record["revision"] != info.revision:
            return f"{key} was fitted before {info.name}'s revision {info.revision}: train it again"
        if changed := changed_features(folder, record):
            return f"{key} was fitted before {info.name}'s {' or '.join(changed)} changed: train it again"
        return None

    def means(self, sampling: str, part: str) -> dict[str, dict[str, Any]]:
        """Of a scored run: each metric's row for the mean over seeds, by the metric's name."""
        own = pl.col("sampling").fill_null(sampling) == sampling
        rows = read_table(self.metrics).filter(own, pl.col("seed").is_null(), part=part)
        return {row["metric"]: row for row in rows.iter_rows(named=True)}

    def held_out(self, route_id: str) -> tuple["RunFolder", str | None]:
        """The piece of the run that has predictions for a route, and the route's part there; None if it has none."""
        if not self.spec.folds:
            splits = VersionFolder(self.version).splits().filter(scheme=self.spec.scheme, route_id=route_id)
            return self, next((part for part in splits["part"] if part != "train"), None)
        for piece in (RunFolder(self.version, spec) for spec in self.spec.pieces):
            if len(read_table(piece.path / "splits.parquet").filter(route_id=route_id, part="test")):
                return piece, "test"
        return self, None

    def write_record(self, record: dict[str, Any]) -> None:
        _write_json(self._record, record)

    def fit_record(self, seed: int) -> dict[str, Any]:
        return _read_json(self._seed(seed) / "fit.json")

    def fitted(self, seed: int) -> Fitted:
        files = {file.name: file.read_bytes() for file in sorted((self._seed(seed) / "model").glob("*"))}
        return Fitted(files, self.fit_record(seed)["chosen"])

    def predictions(self, seed: int, sampling: str) -> pl.DataFrame:
        return read_table(self._seed(seed) / f"{sampling}.parquet")

    def write_seed(self, seed: int, digest: str, fitted: Fitted, predictions: dict[str, pl.DataFrame]) -> None:
        """Store a fit, unless another process was first. One with another digest is replaced."""
        if odd := [name for name in fitted.files if Path(name).name != name]:
            raise BatonError(f"{self.spec.model} named a file {odd[0]!r}; a model's files have plain names")
        if self.fit_record(seed).get("stamp") == digest:
            return
        with scratch_folder(self._seed(seed)) as scratch, scratch_folder(self._seed(seed)) as replaced:
            (scratch / "model").mkdir()
            for name, content in fitted.files.items():
                (scratch / "model" / name).write_bytes(content)
            for sampling, frame in predictions.items():
                write_table(scratch / f"{sampling}.parquet", frame)
            _write_json(scratch / "fit.json", {"stamp": digest, "chosen": fitted.chosen})
            try:
                if self._seed(seed).exists() and self.fit_record(seed).get("stamp") != digest:
                    self._record.unlink(missing_ok=True)
                    self.metrics.unlink(missing_ok=True)
                    self._seed(seed).rename(replaced / "seed")
                scratch.rename(self._seed(seed))
            except OSError:
                if self.fit_record(seed).get("stamp") != digest:
                    raise
        for checkpoint in self.path.glob(f"seed-{seed}.*.checkpoint"):
            checkpoint.unlink(missing_ok=True)

    def checkpoint(self, seed: int, digest: str) -> bytes | None:
        file = self._checkpoint(seed, digest)
        return file.read_bytes() if file.is_file() else None

    def write_checkpoint(self, seed: int, digest: str, content: bytes) -> None:
        with atomic(self._checkpoint(seed, digest)) as scratch:
            scratch.write_bytes(content)

    def _checkpoint(self, seed: int, digest: str) -> Path:
        return self.path / f"seed-{seed}.{digest}.checkpoint"

    def _seed(self, seed: int) -> Path:
        return self.path / f"seed-{seed}"


def _write_json(file: Path, record: dict[str, Any]) -> None:
    # What a model chose may hold NumPy's numbers and arrays.
    write_text(file, json.dumps(record, indent=2, default=lambda array: array.tolist()) + "\n")


def _read_json(file: Path) -> dict[str, Any]:
    try:
        return json.loads(file.read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise BatonError(f"{file} is damaged ({error}): delete its run's folder and train again") from None
