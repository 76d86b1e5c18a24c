"""A study's folder. The verdict and the report are computed from these files alone.

plan.json                  the rule and every setting, written before anything is fitted
seed-N/TABLE.parquet       one seed's results; trunk.json ends its pretraining, and done.json the rest
seed-N/*.safetensors       the pretrained trunk, and the two fitted models
inputs.parquet, …          what the study read
report.md, verdict.json    the latter marks it as finished
pose.json                  the routes whose pose it read, and a digest of those rows
"""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from baton_models.store.folder import VersionFolder
from baton_models.support.files import read_table
from baton_models.training.feature_digest import feature_digest
from baton_models.transfer import acceptance, identity
from baton_models.transfer.plan import Plan


@dataclass(frozen=True)
class Outputs:
    path: Path

    @cached_property
    def plan(self) -> Plan:
        return Plan.model_validate_json((self.path / "plan.json").read_bytes())

    def seed(self, seed: int) -> Path:
        return self.path / f"seed-{seed}"

    def table(self, name: str) -> pl.DataFrame:
        return read_table(self.path / f"{name}.parquet")

    def by_seed(self, name: str) -> pl.DataFrame:
        tables = {seed: read_table(self.seed(seed) / f"{name}.parquet") for seed in self.plan.seeds}
        seeds = (table.select(pl.lit(seed).alias("seed"), pl.all()) for seed, table in tables.items())
        return pl.concat(seeds, how="diagonal")

    @cached_property
    def forecast_errors(self) -> pl.DataFrame:
        return self.by_seed("pretraining").drop("seed").group_by("horizon_s", maintain_order=True).mean()

    @cached_property
    def cells(self) -> pl.DataFrame:
        return acceptance.call_cells(self.by_seed("comparison"), self.plan.rule)

    @cached_property
    def conditions(self) -> pl.DataFrame:
        return acceptance.conditions(self.cells, self.plan.rule)

    @property
    def verdict(self) -> acceptance.Verdict:
        return acceptance.verdict(self.conditions)

    @property
    def published_verdict(self) -> acceptance.Verdict:
        """By the published rule alone, which one run's luck can pass."""
        return acceptance.verdict(self.conditions.filter(rule="published"))

    @cached_property
    def twins(self) -> pl.DataFrame:
        return identity.flag_twins(self.by_seed("twins"), self.plan.checks)

    @cached_property
    def device_probe(self) -> pl.DataFrame:
        return identity.flag_device(self.by_seed("device_probe"), self.plan.checks)

    @property
    def flags(self) -> list[str]:
        """The identity checks that the pretrained model fails."""
        twins = self.twins.filter("flagged", model="pretrained")
        device = ["device probe"] if self.device_probe["flagged"][0] else []
        return [*(f"twins of {mode} {event}" for mode, event in twins.select("mode", "event").rows()), *device]


def pose_record(folder: VersionFolder, pose: str) -> str:
    routes = sorted(file.stem for file in (folder.path / "features" / pose).glob("*.parquet"))
    return json.dumps({"routes": routes, "digest": feature_digest(folder, pose, routes)})


def _is_current(folder: VersionFolder, study: Outputs) -> bool:
    file = study.path / "pose.json"
    read = json.loads(file.read_bytes()) if file.exists() else None
    replaced = read and feature_digest(folder, study.plan.pose, read["routes"]) != read["digest"]
    return study.plan.revision == folder.info().revision and not replaced


def stored_studies(version: Path) -> list[Outputs]:
    """The finished studies of what a version now holds, the full ones first."""
    folder = VersionFolder(version)
    found = [Outputs(file.parent) for file in sorted(folder.runs.glob("transfer/*/verdict.json"))]
    return [one for one in sorted(found, key=lambda one: one.plan.name) if _is_current(folder, one)]
